package tandem;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** The C API, whose handles are longs here and whose failures are thrown. Text crosses as UTF-8, which JNI's is not. */
final class Native {
  static {
    System.loadLibrary("tandem_jni");
  }

  private Native() {}

  static byte[] encode(String text) {
    if (text.indexOf(0) >= 0) throw new IllegalArgumentException("a name or path cannot hold the character 0");
    return text.getBytes(StandardCharsets.UTF_8);
  }

  static String decode(byte[] text) {
    return new String(text, StandardCharsets.UTF_8);
  }

  /** Is called from native code. */
  static void log(Options.Log log, int level, byte[] message) {
    log.write(Options.Level.values()[level], decode(message));
  }

  static native byte[] version();

  /** The context keeps `log` until it is destroyed, which must be after its models and runners. */
  static native long createContext(int threads, byte[] cacheDir, byte[] tuning, Options.Log log);

  static native void destroyContext(long context);

  /** Reads from `path` if there is one, or else part of `bytes` if there are any, or else part of `descriptor`. */
  static native long load(long context, byte[] path, ByteBuffer bytes, int descriptor, long offset, long length,
      int backend, int flags, byte[] signature, byte[][] pinNames, int[] pinBackends, int[][] inputShapes);

  static native long resize(long model, int[][] shapes);

  static native Port[] ports(long model, boolean inputs);

  static native void settle(long model);

  static native boolean usesGpu(long model);

  static native long createRunner(long model);

  /** Takes the inputs and then the outputs, each direct and with room for its tensor from its position. */
  static native void run(long model, long runner, ByteBuffer[] buffers, int[] positions);

  static native void cancel(long runner);

  static native void reset(long runner);

  /** Either may be 0. */
  static native void destroy(long model, long runner);
}
