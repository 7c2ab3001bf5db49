#include "daemon/probe/gstreamer/routes.h"

#include <charconv>
#include <string_view>

namespace tegraprof::probe {
namespace {

constexpr size_t kMostNameBytes = 200;
constexpr size_t kMostPathBytes = 1000;
constexpr char kLevelProperty[] = "current-level-buffers";

struct Unref {
  void operator()(gpointer object) const { gst_object_unref(object); }
};
template <typename Object>
using Ref = std::unique_ptr<Object, Unref>;

std::string NameOf(gpointer object) {
  const std::unique_ptr<gchar, decltype(&g_free)> name(gst_object_get_name(GST_OBJECT_CAST(object)),
                                                       &g_free);
  return std::string(std::string_view(name ? name.get() : "").substr(0, kMostNameBytes));
}

ObjectPath PathOf(GstElement* element) {
  const std::string name = NameOf(element);
  std::string bins;
  for (Ref<GstObject> bin(gst_object_get_parent(GST_OBJECT_CAST(element)));
       bin && bins.size() < kMostPathBytes; bin.reset(gst_object_get_parent(bin.get()))) {
    bins.insert(0, NameOf(bin.get()) + '/');
  }
  return {bins + name, bins.size()};
}

Ref<GstPad> RealPeerOf(GstPad* pad) {
  Ref<GstPad> peer(gst_pad_get_peer(pad));
  while (peer && GST_IS_PROXY_PAD(peer.get())) {
    const Ref<GstProxyPad> inner(gst_proxy_pad_get_internal(GST_PROXY_PAD(peer.get())));
    peer.reset(inner ? gst_pad_get_peer(GST_PAD_CAST(inner.get())) : nullptr);
  }
  return peer;
}

std::shared_ptr<ElementState> StateOf(GstElement* element) {
  using Holder = std::shared_ptr<ElementState>;
  const GQuark key = g_quark_from_static_string("tegraprof-state");
  if (!g_object_get_qdata(G_OBJECT(element), key)) {
    auto* fresh = new Holder(std::make_shared<ElementState>());
    const auto destroy = [](gpointer holder) { delete static_cast<Holder*>(holder); };
    // Another thread may have been quicker.
    if (!g_object_replace_qdata(G_OBJECT(element), key, nullptr, fresh, destroy, nullptr))
      delete fresh;
  }
  return *static_cast<Holder*>(g_object_get_qdata(G_OBJECT(element), key));
}

// Of sink_3 and src_3.
std::optional<uint32_t> NumberOf(std::string_view pad) {
  if (!pad.starts_with("sink_") && !pad.starts_with("src_")) return std::nullopt;
  uint32_t number = 0;
  const auto [end, error] =
      std::from_chars(pad.data() + pad.find('_') + 1, pad.data() + pad.size(), number);
  return error == std::errc() ? std::optional(number) : std::nullopt;
}

void ExaminePads(GstElement* element, Port& port) {
  GST_OBJECT_LOCK(element);
  port.is_source = element->numsinkpads == 0;
  port.is_sink = GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SINK);
  port.pulls = element->sinkpads && GST_PAD_MODE(element->sinkpads->data) == GST_PAD_MODE_PULL;
  GST_OBJECT_UNLOCK(element);
}

// Only these are known to be free of their lock when they push.
void ExamineQueue(GstElement* element, GstPad* pad, Port& port) {
  const std::string_view type = G_OBJECT_TYPE_NAME(element);
  const bool has_lanes = type == "GstMultiQueue";
  port.is_queue = has_lanes || type == "GstQueue" || type == "GstQueue2";
  if (has_lanes) port.lane = port.pad_index + 1;
  // A multiqueue's pads have the property from GStreamer 1.18.
  gpointer holder = has_lanes ? static_cast<gpointer>(pad) : element;
  if (port.is_queue && g_object_class_find_property(G_OBJECT_GET_CLASS(holder), kLevelProperty)) {
    port.gauge = std::make_unique<QueueGauge>(holder);
  }
}

std::optional<Port> PortOf(GstPad* pad) {
  const Ref<GstElement> element(pad ? gst_pad_get_parent_element(pad) : nullptr);
  if (!element) return std::nullopt;
  Port port{StateOf(element.get()), PathOf(element.get())};
  const std::string name = NameOf(pad);
  port.stream = std::make_shared<const ObjectPath>(
      ObjectPath{port.element.text + (name == "src" ? "" : ':' + name), port.element.name_at});
  const std::optional<uint32_t> number = NumberOf(name);
  port.pad_index = number.value_or(g_str_hash(name.c_str()) | 1U << 31);
  ExaminePads(element.get(), port);
  ExamineQueue(element.get(), pad, port);
  // Elsewhere a batch passes whole, and other threads may be changing it.
  const bool may_regroup =
      std::string_view(G_OBJECT_TYPE_NAME(element.get())) != "GstTee" && !port.is_queue &&
      (number ||
       gst_element_class_get_pad_template(GST_ELEMENT_GET_CLASS(element.get()), "sink_%u"));
  if (may_regroup && GST_PAD_IS_SRC(pad)) port.batches = BatchReader::Find();
  return port;
}

}  // namespace

QueueGauge::QueueGauge(gpointer object)
    : may_leak_(g_object_class_find_property(G_OBJECT_GET_CLASS(object), "leaky") != nullptr) {
  g_weak_ref_init(&object_, object);
}

std::optional<int> QueueGauge::Read(const char* property) const {
  const Ref<void> object(g_weak_ref_get(&object_));
  if (!object) return std::nullopt;
  int value = 0;
  g_object_get(object.get(), property, &value, nullptr);
  return value;
}

int QueueGauge::Level() const { return Read(kLevelProperty).value_or(-1); }
bool QueueGauge::IsLeaky() const { return may_leak_ && Read("leaky").value_or(0) != 0; }

void NoteStopped(GstElement* element) {
  const std::shared_ptr<ElementState> state = StateOf(element);
  const std::lock_guard lock(state->mutex);
  state->epoch = 0;
}

pool::ElementPaths JoinPaths(const ObjectPath& first, const ObjectPath& second, std::string& text) {
  text.assign(first.text).append(second.text);
  return {static_cast<uint16_t>(first.name_at), static_cast<uint16_t>(first.text.size()),
          static_cast<uint16_t>(second.name_at)};
}

std::shared_ptr<const Route> FindRoute(GstPad* pad, PadSide side) {
  if (GST_IS_PROXY_PAD(pad)) return nullptr;
  std::optional<Port> near = PortOf(pad);
  std::optional<Port> far = PortOf(RealPeerOf(pad).get());
  if (!near || !far) return nullptr;
  if (side == PadSide::kCallee) std::swap(near, far);
  auto route = std::make_shared<Route>(Route{std::move(*near), std::move(*far)});
  route->layout = JoinPaths(route->caller.element, route->callee.element, route->paths);
  return route;
}

}  // namespace tegraprof::probe
