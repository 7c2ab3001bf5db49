#include "tests/standins/gstreamer/element.h"

extern "C" __attribute__((visibility("default"))) const GstPluginDesc*
gst_plugin_standin_get_desc() {
  static constexpr GstPluginDesc kPlugin{1,
                                         14,
                                         "standin",
                                         "Elements for tests",
                                         [](GstPlugin* plugin) -> gboolean {
                                           return standin::RegisterWork(plugin) &&
                                                  standin::RegisterBatching(plugin);
                                         },
                                         "1",
                                         "MIT/X11",
                                         "tegraprof",
                                         "tegraprof",
                                         "tegraprof"};
  return &kPlugin;
}
