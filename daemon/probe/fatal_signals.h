#pragma once

// Ctrl-C ends most pipelines, and would take with it the records that CUPTI still holds. So SIGINT,
// SIGTERM and SIGHUP, where they would kill the process, first wait up to a second for a flush.
namespace tegraprof::probe {

// Leaves alone any signal that the application handles or ignores.
void DelayFatalSignals();

// For the probe's own thread.
bool IsDying();
void AllowDeath();

}  // namespace tegraprof::probe
