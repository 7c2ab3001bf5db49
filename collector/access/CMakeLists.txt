add_library(collector_access STATIC daemon_connection.cc first_contact.cc keyring.cc ssh.cc)
target_link_libraries(collector_access PUBLIC link proto)
