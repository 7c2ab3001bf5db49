#include "daemon/sources/tracefs/trace_formats.h"

#include <fmt/core.h>

#include <memory>

extern "C" {
#include <event-parse.h>
}

namespace tegraprof {

EventLayout ReadEventLayout(const fs::path& events, const TraceHandler& handler) {
  const fs::path file = events / handler.event / "format";
  if (!fs::exists(file)) throw UnknownEvent("the kernel has no trace event " + handler.event);

  // Only the fields matter. Print rules name kernel functions that libtraceevent complains of.
  std::string format = ReadFile(file);
  format = format.substr(0, format.find("print fmt:")) + "print fmt: \"\"\n";
  const std::unique_ptr<tep_handle, decltype(&tep_free)> parser(tep_alloc(), &tep_free);
  tep_event* event = nullptr;
  tep_parse_format(parser.get(), &event, format.data(), format.size(), "any");
  if (!event) throw UnknownEvent("the format of trace event " + handler.event + " does not parse");

  const auto find = [&](const char* name) -> TraceField {
    const tep_format_field* field = tep_find_any_field(event, name);
    if (!field)
      throw UnknownEvent(fmt::format("trace event {} has no field {}", handler.event, name));
    return {static_cast<size_t>(field->offset), static_cast<size_t>(field->size)};
  };
  EventLayout layout{static_cast<uint16_t>(event->id), find("common_pid")};
  for (const char* name : handler.fields) layout.fields.push_back(find(name));
  return layout;
}

}  // namespace tegraprof
