package tandem;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** An input or output of a model. Immutable. */
public final class Port {
  /** In the order of the C API's types. */
  public enum Type {
    FLOAT32(4), FLOAT16(2), UINT8(1), INT8(1), INT16(2), INT32(4), INT64(8), BOOL(1), COMPLEX64(8);

    final int bytes;

    Type(int bytes) {
      this.bytes = bytes;
    }
  }

  private final String name;
  private final Type type;
  private final int[] shape;
  private final float scale;
  private final int zeroPoint;

  /** Is called from native code. */
  Port(byte[] name, int type, int[] shape, float scale, int zeroPoint) {
    this.name = Native.decode(name);
    this.type = Type.values()[type - 1];
    this.shape = shape;
    this.scale = scale;
    this.zeroPoint = zeroPoint;
  }

  public String name() {
    return name;
  }

  public Type type() {
    return type;
  }

  public int[] shape() {
    return shape.clone();
  }

  /** A stored value q stands for scale() * (q - zeroPoint()). Both are 0 unless the tensor has one scale. */
  public float scale() {
    return scale;
  }

  public int zeroPoint() {
    return zeroPoint;
  }

  public int bytes() {
    int bytes = type.bytes;
    for (int extent : shape) bytes *= extent;
    return bytes;
  }

  /** A zeroed buffer that a run accepts for this port. */
  public ByteBuffer allocate() {
    return ByteBuffer.allocateDirect(bytes()).order(ByteOrder.nativeOrder());
  }

  @Override
  public String toString() {
    return "\"" + name + "\" " + type + " " + Arrays.toString(shape);
  }

  /** The buffer's position, if a run can use the buffer from there. */
  int positionIn(ByteBuffer buffer, boolean isWritten) {
    if (buffer == null) throw refusal("is missing");
    if (!buffer.isDirect()) throw refusal("is not direct");
    if (isWritten && buffer.isReadOnly()) throw refusal("is read-only");
    if (type.bytes > 1 && buffer.order() != ByteOrder.nativeOrder()) throw refusal("is not in ByteOrder.nativeOrder()");
    int position = buffer.position();
    int remaining = buffer.limit() - position;
    if (remaining != bytes()) {
      throw refusal("has " + remaining + " bytes from its position to its limit, not " + bytes());
    }
    return position;
  }

  private IllegalArgumentException refusal(String reason) {
    return new IllegalArgumentException("the buffer for " + this + " " + reason);
  }
}
