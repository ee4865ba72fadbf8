import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** A pool of threads whose results come as they are done. */
public class Pool {
  public static void main(String[] arguments) throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(4);
    ExecutorCompletionService<String> results = new ExecutorCompletionService<>(pool);
    for (int task = 0; task < 32; task++) {
      long count = 20_000 + task;
      results.submit(
          () -> {
            long sum = 0;
            for (long n = 0; n < count; n++) sum += n * n;
            return Thread.currentThread().getName() + " " + sum;
          });
    }
    for (int task = 0; task < 32; task++) System.out.println(results.take().get());
    pool.shutdown();
  }
}
