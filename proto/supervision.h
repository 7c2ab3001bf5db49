#pragma once

// What tegraprof-collect and the supervisor of its command say to each other.
namespace tegraprof::supervision {

// From the supervisor, a line each.
inline constexpr char kRoot[] = "tegraprof root ";  // And its pid and PID namespace.
inline constexpr char kReady[] = "tegraprof ready";
inline constexpr char kInterrupted[] = "tegraprof interrupted";  // By its terminal.
inline constexpr char kEnded[] = "tegraprof ended ";             // And the status.

// From the collector, a byte each: this, and then the numbers of signals for the command.
inline constexpr char kGo = 'g';

}  // namespace tegraprof::supervision
