/* Opens a model in the real window, works it, and prints how long that took as JSON. Run by
 * tools/bench. The main loop's turns and the frames are in the main thread's CPU time. */
#include <locale.h>
#include <sys/resource.h>
#include <time.h>

#include "tests/ui/steps.h"

static double longest_turn_ms; /* of the step under way */
static double longest_of_all_ms;

static double
thread_ms(void)
{
  struct timespec now;

  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return 1e3 * (double)now.tv_sec + (double)now.tv_nsec / 1e6;
}

/* All that happens between two polls is one turn. */
static int
timed_poll(GPollFD *fds, guint count, int timeout)
{
  static double start;
  int result;

  if (start > 0)
    longest_turn_ms = MAX(longest_turn_ms, thread_ms() - start);
  result = g_poll(fds, count, timeout);
  start = thread_ms();
  return result;
}

static void
note_first_picture(GdkFrameClock *clock, Driver *driver)
{
  gint64 *time = g_object_get_data(G_OBJECT(clock), "first-picture");

  if (*time == 0 && qs_canvas_get_look(canvas_of(driver)))
    *time = g_get_monotonic_time();
}

/* The best of a few, since the first at a zoom also loads fonts. */
static double
time_frame(QsCanvas *canvas)
{
  double best = G_MAXDOUBLE;

  for (int i = 0; i < 3; i++) {
    GtkSnapshot *snapshot = gtk_snapshot_new();
    double start = thread_ms();

    GTK_WIDGET_GET_CLASS(canvas)->snapshot(GTK_WIDGET(canvas), snapshot);
    gsk_render_node_unref(gtk_snapshot_free_to_node(snapshot));
    best = MIN(best, thread_ms() - start);
  }
  return best;
}

static double
time_frames(QsCanvas *canvas)
{
  const QsViewport *viewport = qs_canvas_get_viewport(canvas);
  double slowest = 0;

  qs_canvas_fit(canvas);
  while (viewport->zoom < QS_MAX_ZOOM) {
    slowest = MAX(slowest, time_frame(canvas));
    qs_canvas_set_zoom(canvas, 1.5 * viewport->zoom);
  }
  qs_canvas_set_zoom(canvas, 1);
  return slowest;
}

/* G_MESSAGES_DEBUG=all shows what each step took. */
static void
end_step(Driver *driver, const char *name)
{
  static gint64 start;

  settle(driver);
  g_debug("%s: a turn of %.0f ms, settled in %.2f s", name, longest_turn_ms,
          start ? (double)(g_get_monotonic_time() - start) / G_TIME_SPAN_SECOND : 0);
  longest_of_all_ms = MAX(longest_of_all_ms, longest_turn_ms);
  longest_turn_ms = 0;
  start = g_get_monotonic_time();
}

static void
work_the_window(Driver *driver)
{
  static const char *const keys[] = {
      "Down",   "ctrl+9", "ctrl+0", "ctrl+shift+a", "ctrl+3",    "alt+Down",   "ctrl+a",
      "ctrl+2", "ctrl+1", "ctrl+z", "Escape",       "ctrl+Left", "ctrl+Right",
  };

  for (gsize i = 0; i < G_N_ELEMENTS(keys); i++) {
    press(driver, keys[i]);
    end_step(driver, keys[i]);
  }
  press(driver, "ctrl+f");
  type_text(driver, "softmax");
  WAIT_UNTIL(driver->state->cursor != QS_NO_HANDLE);
  end_step(driver, "search");
  show_side_page(driver, "Nodes");
  end_step(driver, "Nodes");
  show_side_page(driver, "Config");
  end_step(driver, "config");
}

int
main(int argc, char **argv)
{
  Driver driver = {0};
  gint64 start, first_picture = 0;
  struct rusage usage;
  GdkFrameClock *clock;
  double frame_ms;

  if (argc != 2) {
    g_printerr("Usage: %s MODEL\n", argv[0]);
    return 2;
  }
  start_app(&driver, NULL);
  clock = gtk_widget_get_frame_clock(GTK_WIDGET(driver.window));
  g_object_set_data(G_OBJECT(clock), "first-picture", &first_picture);
  g_signal_connect(clock, "after-paint", G_CALLBACK(note_first_picture), &driver);
  g_main_context_set_poll_func(NULL, timed_poll);

  start = g_get_monotonic_time();
  qs_model_file_open(driver.session->model_file, &(QsOpenRequest){.model = argv[1]});
  WAIT_UNTIL(*(gint64 *)g_object_get_data(G_OBJECT(clock), "first-picture") != 0);
  g_signal_handlers_disconnect_by_data(clock, &driver);
  end_step(&driver, "open");
  work_the_window(&driver);
  /* A reload holds two models for a moment. */
  getrusage(RUSAGE_SELF, &usage);
  press(&driver, "ctrl+r");
  end_step(&driver, "reload");
  g_main_context_set_poll_func(NULL, NULL);
  frame_ms = time_frames(canvas_of(&driver));
  setlocale(LC_NUMERIC, "C");
  g_print("{\"open_s\": %.3f, \"frame_ms\": %.2f, \"turn_ms\": %.1f, \"peak_mb\": %ld}\n",
          (double)(first_picture - start) / G_TIME_SPAN_SECOND, frame_ms, longest_of_all_ms,
          usage.ru_maxrss / 1024);
  stop_app(&driver);
  return 0;
}
