// Makes a GStreamer element of a C++ class, which has:
//
//   kSinkPad, kSourcePad   "sink" and "src", or "sink_%u" and "src_%u" for pads on request
//   kProperties            the names of its unsigned properties, whose values are in `settings`
//   Chain, Event           as on a sink pad
#pragma once

#include <gst/gst.h>

#include <array>
#include <string_view>

namespace standin {

struct ElementBase {
  GstElement* element;
  std::array<guint, 4> settings{};

  // Borrowed from the element.
  GstPad* Pad(const char* name) const {
    GstPad* pad = gst_element_get_static_pad(element, name);
    gst_object_unref(pad);
    return pad;
  }
};

template <typename Logic>
class ElementType {
 public:
  static bool Register(GstPlugin* plugin, const char* name) {
    return gst_element_register(
        plugin, name, GST_RANK_NONE,
        g_type_register_static_simple(GST_TYPE_ELEMENT, name, sizeof(GstElementClass), &InitClass,
                                      sizeof(Instance), &Init, GTypeFlags{}));
  }

 private:
  struct Instance {
    GstElement element;
    Logic* logic;  // Lives as long as the test's process.
  };

  static Logic& LogicOf(gpointer element) { return *static_cast<Instance*>(element)->logic; }
  static bool IsOnRequest(std::string_view pad) { return pad.ends_with("%u"); }

  static GstPad* AddPad(GstElement* element, GstPadTemplate* kind, const gchar* name,
                        const GstCaps*) {
    GstPad* pad = gst_pad_new_from_template(kind, name);
    if (GST_PAD_IS_SINK(pad)) {
      gst_pad_set_chain_function(pad, [](GstPad* sink, GstObject* parent, GstBuffer* buffer) {
        return LogicOf(parent).Chain(sink, buffer);
      });
      gst_pad_set_event_function(pad, [](GstPad* sink, GstObject* parent, GstEvent* event) {
        return LogicOf(parent).Event(sink, event);
      });
    }
    gst_element_add_pad(element, pad);
    return pad;
  }

  static void InitClass(gpointer type, gpointer) {
    auto* element = static_cast<GstElementClass*>(type);
    gst_element_class_set_static_metadata(element, "Stand-in", "Generic", "For tests", "tegraprof");
    for (const auto& [name, direction] :
         {std::pair(Logic::kSinkPad, GST_PAD_SINK), std::pair(Logic::kSourcePad, GST_PAD_SRC)}) {
      gst_element_class_add_pad_template(
          element,
          gst_pad_template_new(name, direction,
                               IsOnRequest(name) ? GST_PAD_REQUEST : GST_PAD_ALWAYS, GST_CAPS_ANY));
    }
    element->request_new_pad = &AddPad;
    G_OBJECT_CLASS(type)->set_property = [](GObject* self, guint id, const GValue* value,
                                            GParamSpec*) {
      LogicOf(self).settings.at(id - 1) = g_value_get_uint(value);
    };
    guint id = 0;
    for (const char* name : Logic::kProperties) {
      g_object_class_install_property(
          G_OBJECT_CLASS(type), ++id,
          g_param_spec_uint(name, name, name, 0, G_MAXUINT, 0, G_PARAM_WRITABLE));
    }
  }

  static void Init(GTypeInstance* instance, gpointer type) {
    auto* self = reinterpret_cast<Instance*>(instance);
    self->logic = new Logic{{&self->element}};
    for (const char* name : {Logic::kSinkPad, Logic::kSourcePad}) {
      if (!IsOnRequest(name))
        AddPad(&self->element, gst_element_class_get_pad_template(GST_ELEMENT_CLASS(type), name),
               name, nullptr);
    }
  }
};

bool RegisterWork(GstPlugin* plugin);
bool RegisterBatching(GstPlugin* plugin);

}  // namespace standin
