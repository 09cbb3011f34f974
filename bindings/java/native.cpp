// The methods of tandem/Native.java. Java checks the arguments, and keeps the handles alive.

#include <algorithm>
#include <memory>
#include <vector>

#include "bindings/java/jni_support.h"

using namespace tandem::jni;

namespace {

/// A context, and the way from its log to Java's.
struct Context {
  tandem_context* handle = nullptr;
  JavaVM* machine = nullptr;
  jclass native = nullptr;
  jmethodID method = nullptr;
  jobject log = nullptr;
};

void destroy(JNIEnv* env, const Context* context) {
  if (context == nullptr) return;
  tandem_context_destroy(context->handle);
  if (context->log != nullptr) env->DeleteGlobalRef(context->log);
  if (context->native != nullptr) env->DeleteGlobalRef(context->native);
  delete context;
}

/// Android's header and the JDK's give the first parameter different types.
template <class Env>
bool attach(JavaVM* machine, jint (JavaVM::*function)(Env**, void*), JNIEnv** env) {
  return (machine->*function)(reinterpret_cast<Env**>(env), nullptr) == JNI_OK;
}

void write_log(void* data, tandem_log_level level, const char* message) {
  const Context& context = *static_cast<const Context*>(data);
  JNIEnv* env = nullptr;
  const bool is_javas = context.machine->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_1_6) == JNI_OK;
  if (!is_javas && !attach(context.machine, &JavaVM::AttachCurrentThreadAsDaemon, &env)) return;
  guarded(env, [&] {
    jbyteArray text = to_java(env, message);
    env->CallStaticVoidMethod(context.native, context.method, context.log, level, text);
    env->ExceptionClear();
    env->DeleteLocalRef(text);
  });
  env->ExceptionClear();
  if (!is_javas) context.machine->DetachCurrentThread();
}

/// An empty buffer may have no address.
std::byte* address_of(JNIEnv* env, jobject buffer, jlong offset) {
  alignas(8) static std::byte nothing;
  auto* const start = static_cast<std::byte*>(env->GetDirectBufferAddress(buffer));
  return start != nullptr ? start + offset : env->GetDirectBufferCapacity(buffer) == 0 ? &nothing : nullptr;
}

jobject new_port(JNIEnv* env, jclass type, const char* name, const tandem_tensor_info& info) {
  jmethodID constructor = made(env->GetMethodID(type, "<init>", "([BI[IFI)V"));
  jbyteArray text = to_java(env, name);
  jintArray shape = made(env->NewIntArray(info.shape.rank));
  env->SetIntArrayRegion(shape, 0, info.shape.rank, info.shape.extents);
  jobject port = made(env->NewObject(type, constructor, text, info.type, shape, info.scale, info.zero_point));
  env->DeleteLocalRef(text);
  env->DeleteLocalRef(shape);
  return port;
}

std::vector<tandem_shape> to_shapes(JNIEnv* env, jobjectArray arrays) {
  std::vector<tandem_shape> shapes(env->GetArrayLength(arrays));
  for_each<jintArray>(env, arrays, [&](jsize index, jintArray extents) {
    tandem_shape& shape = shapes[index];
    // The library refuses a rank that does not fit.
    shape.rank = env->GetArrayLength(extents);
    if (shape.rank <= std::ssize(shape.extents)) env->GetIntArrayRegion(extents, 0, shape.rank, shape.extents);
  });
  return shapes;
}

struct Tensors {
  std::vector<tandem_tensor*> all;
  ~Tensors() { std::ranges::for_each(all, tandem_tensor_destroy); }
};

}  // namespace

#define TANDEM_NATIVE(Returned, name) extern "C" JNIEXPORT Returned JNICALL Java_tandem_Native_##name

TANDEM_NATIVE(jbyteArray, version)(JNIEnv* env, jclass) {
  return guarded(env, [&] { return to_java(env, tandem_version()); });
}

TANDEM_NATIVE(jlong, createContext)
(JNIEnv* env, jclass native, jint threads, jbyteArray cache_dir, jbyteArray tuning, jobject log) {
  return guarded(env, [&] {
    const auto drop = [env](const Context* unfinished) { destroy(env, unfinished); };
    std::unique_ptr<Context, decltype(drop)> context(new Context, drop);
    const std::string folder = to_text(env, cache_dir), text = to_text(env, tuning);
    tandem_context_options options{sizeof options, threads, folder.c_str(), text.c_str()};
    if (log != nullptr) {
      env->GetJavaVM(&context->machine);
      context->method = made(env->GetStaticMethodID(native, "log", "(Ltandem/Options$Log;I[B)V"));
      context->native = static_cast<jclass>(env->NewGlobalRef(native));
      context->log = env->NewGlobalRef(log);
      if (context->native == nullptr || context->log == nullptr) throw std::bad_alloc();
      options.log = write_log;
      options.log_data = context.get();
    }
    must(env, tandem_context_create(&options, &context->handle));
    return to_handle(context.release());
  });
}

TANDEM_NATIVE(void, destroyContext)(JNIEnv* env, jclass, jlong context) { destroy(env, from_handle<Context>(context)); }

TANDEM_NATIVE(jlong, load)
(JNIEnv* env, jclass, jlong context, jbyteArray path, jobject bytes, jint descriptor, jlong offset, jlong length,
 jint backend, jint flags, jbyteArray signature, jobjectArray pin_names, jintArray pin_backends,
 jobjectArray input_shapes) {
  return guarded(env, [&] {
    std::vector<std::string> names(env->GetArrayLength(pin_names));
    std::vector<tandem_pin> pins(names.size());
    for_each<jbyteArray>(env, pin_names, [&](jsize index, jbyteArray name) {
      names[index] = to_text(env, name);
      pins[index] = {names[index].c_str(), int_at(env, pin_backends, index)};
    });
    const std::string signature_name = to_text(env, signature);
    const std::vector<tandem_shape> shapes = to_shapes(env, input_shapes);
    const tandem_model_options options{.size = sizeof options,
                                       .backend = backend,
                                       .flags = static_cast<uint32_t>(flags),
                                       .pin_count = static_cast<uint32_t>(pins.size()),
                                       .pins = pins.data(),
                                       .signature = signature_name.c_str(),
                                       .input_shapes = shapes.data(),
                                       .input_shape_count = shapes.size()};
    const tandem_context* handle = from_handle<Context>(context)->handle;
    tandem_model* model = nullptr;
    if (path != nullptr) {
      must(env, tandem_model_load(handle, to_text(env, path).c_str(), &options, &model));
    } else if (bytes != nullptr) {
      must(env, tandem_model_load_memory(handle, address_of(env, bytes, offset), static_cast<size_t>(length), &options,
                                         &model));
    } else {
      must(env, tandem_model_load_descriptor(handle, descriptor, offset, length, &options, &model));
    }
    return to_handle(model);
  });
}

TANDEM_NATIVE(jlong, resize)(JNIEnv* env, jclass, jlong model, jobjectArray shapes) {
  return guarded(env, [&] {
    const std::vector<tandem_shape> converted = to_shapes(env, shapes);
    tandem_model* resized = nullptr;
    must(env, tandem_model_resize(from_handle<tandem_model>(model), converted.data(), converted.size(), &resized));
    return to_handle(resized);
  });
}

TANDEM_NATIVE(jobjectArray, ports)(JNIEnv* env, jclass, jlong handle, jboolean inputs) {
  return guarded(env, [&] {
    const tandem_model* model = from_handle<tandem_model>(handle);
    const auto count = static_cast<jsize>((inputs ? tandem_model_input_count : tandem_model_output_count)(model));
    jclass type = made(env->FindClass("tandem/Port"));
    jobjectArray ports = made(env->NewObjectArray(count, type, nullptr));
    for (jsize index = 0; index < count; ++index) {
      const char* name = nullptr;
      tandem_tensor_info info;
      must(env, (inputs ? tandem_model_input : tandem_model_output)(model, index, &name, &info));
      jobject port = new_port(env, type, name, info);
      env->SetObjectArrayElement(ports, index, port);
      env->DeleteLocalRef(port);
    }
    return ports;
  });
}

TANDEM_NATIVE(void, settle)(JNIEnv* env, jclass, jlong model) {
  guarded(env, [&] { must(env, tandem_model_settle(from_handle<tandem_model>(model))); });
}

TANDEM_NATIVE(jboolean, usesGpu)(JNIEnv* env, jclass, jlong model) {
  return guarded(env, [&] {
    uint32_t flags = 0;
    must(env, tandem_model_schedule(from_handle<tandem_model>(model), &flags));
    return (flags & TANDEM_SCHEDULE_USES_GPU) != 0;
  });
}

TANDEM_NATIVE(jlong, createRunner)(JNIEnv* env, jclass, jlong model) {
  return guarded(env, [&] {
    tandem_runner* runner = nullptr;
    must(env, tandem_runner_create(from_handle<tandem_model>(model), &runner));
    return to_handle(runner);
  });
}

TANDEM_NATIVE(void, run)(JNIEnv* env, jclass, jlong handle, jlong runner, jobjectArray buffers, jintArray positions) {
  guarded(env, [&] {
    const tandem_model* model = from_handle<tandem_model>(handle);
    const size_t inputs = tandem_model_input_count(model), outputs = tandem_model_output_count(model);
    Tensors tensors{std::vector<tandem_tensor*>(inputs + outputs)};
    for_each<jobject>(env, buffers, [&](size_t index, jobject buffer) {
      tandem_tensor_info info;
      must(env, index < inputs ? tandem_model_input(model, index, nullptr, &info)
                               : tandem_model_output(model, index - inputs, nullptr, &info));
      void* data = address_of(env, buffer, int_at(env, positions, static_cast<jsize>(index)));
      must(env, tandem_tensor_wrap(&info, data, nullptr, 0, &tensors.all[index]));
    });
    must(env, tandem_runner_run_on(from_handle<tandem_runner>(runner), tensors.all.data(), inputs,
                                   tensors.all.data() + inputs, outputs));
  });
}

TANDEM_NATIVE(void, cancel)(JNIEnv*, jclass, jlong runner) { tandem_runner_cancel(from_handle<tandem_runner>(runner)); }

TANDEM_NATIVE(void, reset)(JNIEnv*, jclass, jlong runner) { tandem_runner_reset(from_handle<tandem_runner>(runner)); }

TANDEM_NATIVE(void, destroy)(JNIEnv*, jclass, jlong model, jlong runner) {
  tandem_runner_destroy(from_handle<tandem_runner>(runner));
  tandem_model_destroy(from_handle<tandem_model>(model));
}
