package tandem;

/** A failure of the library, whose message names the cause. */
public final class TandemException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** In the order of the C API's statuses. */
  public enum Code { INVALID_ARGUMENT, UNSUPPORTED, UNAVAILABLE, OUT_OF_MEMORY, DEVICE_ERROR, CANCELLED }

  private final Code code;

  /** Is called from native code. */
  TandemException(int status, byte[] message) {
    super(Native.decode(message));
    code = Code.values()[status - 1];
  }

  public Code code() {
    return code;
  }
}
