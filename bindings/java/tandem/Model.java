package tandem;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/**
 * A .tflite model with the threads and the memory to run it, which it holds until it is closed.
 *
 * <p>Any thread may call any method, and runs take turns. A failure of the library is a {@link TandemException}, an
 * unfit buffer an IllegalArgumentException, and use after close() an IllegalStateException.
 */
public final class Model implements AutoCloseable {
  // Calls that may take long hold runLock, and those that must not wait for them hold handleLock. Changing the handles
  // takes both. Nothing is destroyed under handleLock: destroying waits for a log callback, which may want that lock.
  private final Object runLock = new Object();
  private final Object handleLock = new Object();
  private long context;
  private long model;
  private long runner;
  private volatile List<Port> inputs;
  private volatile List<Port> outputs;

  /** The library's version, as "MAJOR.MINOR.PATCH". */
  public static String version() {
    return Native.decode(Native.version());
  }

  /** Maps a file. If that is later overwritten, results stay the same, and a call that would need the file fails. */
  public static Model load(String path, Options options) {
    return new Model(Native.encode(path), null, -1, 0, 0, options);
  }

  /** Copies a buffer of any kind, from its position to its limit. */
  public static Model load(ByteBuffer bytes, Options options) {
    ByteBuffer direct = bytes.slice();
    if (!direct.isDirect()) direct = ByteBuffer.allocateDirect(direct.capacity()).put(direct);
    return new Model(null, direct, -1, 0, direct.capacity(), options);
  }

  /** Maps part of a file, or with a length of -1 all from the offset on. The descriptor may then be closed. */
  public static Model load(int descriptor, long offset, long length, Options options) {
    return new Model(null, null, descriptor, offset, length, options);
  }

  private Model(byte[] path, ByteBuffer bytes, int descriptor, long offset, long length, Options options) {
    byte[][] pinNames = new byte[options.pins.size()][];
    int[] pinBackends = new int[pinNames.length];
    int index = 0;
    for (Map.Entry<String, Options.Backend> pin : options.pins.entrySet()) {
      pinNames[index] = Native.encode(pin.getKey());
      pinBackends[index++] = pin.getValue().ordinal();
    }
    context = Native.createContext(
        options.threads, Native.encode(options.cacheDirOrDefault()), Native.encode(options.tuning), options.log);
    try {
      adopt(Native.load(context, path, bytes, descriptor, offset, length, options.backend.ordinal(), options.flags,
          Native.encode(options.signature), pinNames, pinBackends, options.inputShapes));
    } finally {
      if (model == 0) close();
    }
  }

  public List<Port> inputs() {
    return inputs;
  }

  public List<Port> outputs() {
    return outputs;
  }

  /** Runs a model of one input and one output. */
  public void run(ByteBuffer input, ByteBuffer output) {
    run(new ByteBuffer[] {input}, new ByteBuffer[] {output});
  }

  /**
   * Runs on buffers in the model's order, where they lie. Each must be direct, in the native byte order, and hold
   * exactly its tensor from its position to its limit, neither of which moves. {@link Port#allocate} makes one.
   */
  public void run(ByteBuffer[] inputBuffers, ByteBuffer[] outputBuffers) {
    synchronized (runLock) {
      checkOpen();
      int first = inputs.size();
      if (inputBuffers.length != first || outputBuffers.length != outputs.size()) {
        throw new IllegalArgumentException("the model takes a buffer for each of " + inputs + " and " + outputs);
      }
      ByteBuffer[] buffers = Arrays.copyOf(inputBuffers, first + outputs.size(), ByteBuffer[].class);
      System.arraycopy(outputBuffers, 0, buffers, first, outputs.size());
      int[] positions = new int[buffers.length];
      for (int i = 0; i < buffers.length; ++i) {
        positions[i] = (i < first ? inputs.get(i) : outputs.get(i - first)).positionIn(buffers[i], i >= first);
      }
      Native.run(model, runner, buffers, positions);
    }
  }

  /** The same, with the buffers by their tensors' names. */
  public void run(Map<String, ByteBuffer> inputBuffers, Map<String, ByteBuffer> outputBuffers) {
    run(inOrder(inputBuffers, inputs), inOrder(outputBuffers, outputs));
  }

  /** Gives the leading inputs new shapes, and starts a recurrent model afresh. If that fails, nothing changes. */
  public void resize(int[]... shapes) {
    int[][] copies = Options.copyOf(shapes);
    synchronized (runLock) {
      checkOpen();
      adopt(Native.resize(model, copies));
    }
  }

  /** Returns a recurrent model's state to zeros. */
  public void reset() {
    synchronized (runLock) {
      checkOpen();
      Native.reset(runner);
    }
  }

  /** Tries the GPU now, if that has not been done yet, and waits until Tandem has chosen between it and the CPU. */
  public void settle() {
    synchronized (runLock) {
      checkOpen();
      Native.settle(model);
    }
  }

  public boolean usesGpu() {
    synchronized (handleLock) {
      checkOpen();
      return Native.usesGpu(model);
    }
  }

  /** Makes the run in progress, if there is one, fail as CANCELLED. */
  public void cancel() {
    synchronized (handleLock) {
      if (runner != 0) Native.cancel(runner);
    }
  }

  /** Waits for the call in progress, and frees everything. Closing again does nothing. */
  @Override
  public void close() {
    synchronized (runLock) {
      replace(0, 0);
      Native.destroyContext(context);
      context = 0;
    }
  }

  private void checkOpen() {
    if (model == 0) throw new IllegalStateException("the model is closed");
  }

  private void adopt(long next) {
    try {
      List<Port> nextInputs = Collections.unmodifiableList(Arrays.asList(Native.ports(next, true)));
      List<Port> nextOutputs = Collections.unmodifiableList(Arrays.asList(Native.ports(next, false)));
      replace(next, Native.createRunner(next));
      inputs = nextInputs;
      outputs = nextOutputs;
    } finally {
      if (model != next) Native.destroy(next, 0);
    }
  }

  private void replace(long nextModel, long nextRunner) {
    long oldModel = model;
    long oldRunner = runner;
    synchronized (handleLock) {
      model = nextModel;
      runner = nextRunner;
    }
    Native.destroy(oldModel, oldRunner);
  }

  private static ByteBuffer[] inOrder(Map<String, ByteBuffer> named, List<Port> ports) {
    ByteBuffer[] buffers = new ByteBuffer[ports.size()];
    for (int i = 0; i < buffers.length; ++i) buffers[i] = named.get(ports.get(i).name());
    if (named.size() > buffers.length || Arrays.asList(buffers).contains(null)) {
      throw new IllegalArgumentException("there are buffers for " + named.keySet() + ", but the model has " + ports);
    }
    return buffers;
  }
}
