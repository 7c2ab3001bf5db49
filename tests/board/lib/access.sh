# shellcheck shell=bash
# The ways into a guest: its keys, the tests' shared connection, and an ssh like a user's own.
# These functions work inside the guest's state folder.

guest_ssh() {
  ssh -F /dev/null -T -p "$(<ssh-port)" -i client-key -o IdentitiesOnly=yes -o BatchMode=yes \
    -o UserKnownHostsFile=known-hosts -o HostKeyAlias=board -o LogLevel=ERROR \
    -o KexAlgorithms=curve25519-sha256 -o ControlPath=ssh-control "$@"
}

make_keys() {
  local layer=$1
  rm -f client-key client-key.pub
  ssh-keygen -q -t ed25519 -N '' -C board -f client-key
  ssh-keygen -q -t ed25519 -N '' -C board -f "$layer/etc/ssh/host-key"
  cp client-key.pub "$layer/etc/ssh/authorized-keys"
  echo "board $(<"$layer/etc/ssh/host-key.pub")" >known-hosts
}

# It reads nothing of the user's own ~/.ssh.
make_ssh_wrapper() {
  local folder=${PWD//%/%%} real_ssh
  real_ssh=$(type -ap ssh | grep -vxF "$PWD/bin/ssh" | sed -n 1p)
  cat >ssh-config <<EOF
Host 127.0.0.1 localhost
  HostName 127.0.0.1
  Port $(<ssh-port)
  HostKeyAlias board
  IdentityFile "$folder/client-key"
Host *
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile "$folder/known-hosts"
  StrictHostKeyChecking yes
  KexAlgorithms curve25519-sha256
EOF
  mkdir -p bin
  printf '#!/bin/sh\nexec %s -F %s "$@"\n' "${real_ssh@Q}" "${PWD@Q}/ssh-config" >bin/ssh
  chmod +x bin/ssh
}
