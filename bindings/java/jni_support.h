#pragma once

// Helpers for the JNI functions. A failure raises a Java exception and then unwinds the C++ stack to guarded(). Text
// crosses as arrays of UTF-8 bytes, because JNI's own strings use a modified UTF-8. Pointers cross as Java longs.

#include <jni.h>

#include <cstdint>
#include <cstring>
#include <new>
#include <string>

#include "tandem/tandem_c.h"

namespace tandem::jni {

/// Unwinds to guarded() once a Java exception is pending.
struct Pending {};

/// Checks the result of a JNI function, which is null if that raised a Java exception.
template <class T>
T made(T result) {
  if (result == nullptr) throw Pending();
  return result;
}

/// Returns what `body` returns, or zero with a Java exception pending.
auto guarded(JNIEnv* env, const auto& body) -> decltype(body()) {
  try {
    return body();
  } catch (const Pending&) {  // NOLINT(bugprone-empty-catch): Java throws it on return
  } catch (const std::bad_alloc&) {
    if (jclass error = env->FindClass("java/lang/OutOfMemoryError")) env->ThrowNew(error, "no native memory");
  }
  return decltype(body())();
}

inline jbyteArray to_java(JNIEnv* env, const char* text) {
  const auto length = static_cast<jsize>(std::strlen(text));
  jbyteArray bytes = made(env->NewByteArray(length));
  env->SetByteArrayRegion(bytes, 0, length, reinterpret_cast<const jbyte*>(text));
  return bytes;
}

inline std::string to_text(JNIEnv* env, jbyteArray bytes) {
  std::string text(env->GetArrayLength(bytes), '\0');
  env->GetByteArrayRegion(bytes, 0, static_cast<jsize>(text.size()), reinterpret_cast<jbyte*>(text.data()));
  return text;
}

/// Raises a TandemException if the status is a failure.
inline void must(JNIEnv* env, tandem_status status) {
  if (status == TANDEM_OK) return;
  jbyteArray message = to_java(env, tandem_last_error());
  jclass type = made(env->FindClass("tandem/TandemException"));
  jmethodID constructor = made(env->GetMethodID(type, "<init>", "(I[B)V"));
  env->Throw(static_cast<jthrowable>(made(env->NewObject(type, constructor, status, message))));
  throw Pending();
}

inline jlong to_handle(const void* pointer) { return static_cast<jlong>(reinterpret_cast<uintptr_t>(pointer)); }

template <class T>
T* from_handle(jlong handle) {
  return reinterpret_cast<T*>(static_cast<uintptr_t>(handle));  // NOLINT(performance-no-int-to-ptr): Java keeps it so
}

/// Calls `use` on each element of an array. A native call has room for few references, so each is dropped after.
template <class Element>
void for_each(JNIEnv* env, jobjectArray array, const auto& use) {
  for (jsize index = 0; index < env->GetArrayLength(array); ++index) {
    jobject element = env->GetObjectArrayElement(array, index);
    use(index, static_cast<Element>(element));
    env->DeleteLocalRef(element);
  }
}

inline jint int_at(JNIEnv* env, jintArray array, jsize index) {
  jint value = 0;
  env->GetIntArrayRegion(array, index, 1, &value);
  return value;
}

}  // namespace tandem::jni
