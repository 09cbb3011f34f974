import java.nio.file.Files;
import java.nio.file.Path;
import tandem.Model;
import tandem.Options;

/** Ends the Java machine without close(), while the slow stub driver is at work. That driver sets the exit status. */
public final class ExitTest {
  public static void main(String[] arguments) throws Exception {
    Path busy = Path.of(System.getenv("TANDEM_TEST_BUSY_FILE"));
    Files.deleteIfExists(busy);
    Model model = Model.load(arguments[0], new Options().log((level, message) -> {}));
    Thread settling = new Thread(model::settle);
    settling.setDaemon(true);
    settling.start();
    while (!Files.exists(busy)) Thread.sleep(1);
    if (arguments[1].equals("exit")) System.exit(0);
  }
}
