/* Cancelling, closing and opening another model while each kind of job runs. A result arrives
 * through the main loop, which does not run between a job's start and its interruption: so it is
 * certain to be unfinished, however fast the machine is. */
#include "app/ui/model/exports.h"
#include "app/ui/model/repair-preview.h"
#include "tests/support/builder.h"
#include "tests/ui/steps.h"

static void
start_calibration(QsSession *session)
{
  qs_auto_calibration_start(session->calibration, QS_CALIBRATE_AFRESH);
}

static void
start_profile(QsSession *session)
{
  qs_results_profile(session->results);
}

static void
start_sensitivity(QsSession *session)
{
  qs_results_measure_sensitivity(session->results);
}

static void
start_review(QsSession *session)
{
  qs_results_review(session->results);
}

static void
start_tuning(QsSession *session)
{
  qs_tuning_run_start(session->tuning, &(QsGoal){QS_BUDGET(&qs_metric_sqnr, 60)});
}

static void
start_preview(QsSession *session)
{
  qs_preview_start(session, NULL);
}

static void
start_export(QsSession *session)
{
  qs_save_model(session, g_object_get_data(G_OBJECT(session), "output"), QS_EXPORT_KEEP);
}

static void (*const jobs[])(QsSession *session) = {
    start_calibration, start_profile, start_sensitivity, start_review,
    start_tuning,      start_preview, start_export,
};

/* It returns once the thread has got somewhere, or has had the time to end. */
static void
start_job(Driver *driver, gsize job)
{
  double fraction = 0;

  g_object_set_data_full(G_OBJECT(driver->session), "output", temporary_path(driver, "out.onnx"),
                         g_free);
  jobs[job](driver->session);
  for (int waited_ms = 0; fraction < 0.02 && waited_ms < 100; waited_ms++) {
    g_usleep(G_TIME_SPAN_MILLISECOND);
    g_free(qs_work_dup_progress(qs_jobs_get_work(driver->session->jobs), &fraction));
  }
}

static void
test_cancel(Driver *driver, gconstpointer data)
{
  GtkWidget *cancel;

  start_app(driver, "--example", NULL);
  cancel = find_widget(driver->window, "cancel_button");
  for (gsize job = 0; job < G_N_ELEMENTS(jobs); job++) {
    g_assert_false(gtk_widget_get_mapped(cancel));
    start_job(driver, job);
    g_assert_true(gtk_widget_get_mapped(cancel));
    g_assert_true(gtk_widget_get_mapped(find_widget(driver->window, "job_progress")));
    g_assert_false(is_enabled(driver, "profile"));
    activate(driver, "win.select-all", NULL);
    assert_shows(driver, "inspector", "41 nodes");
    g_signal_emit_by_name(cancel, "clicked");
    wait_for_threads(driver);
    settle(driver);
  }
  g_assert_null(driver->state->profile);
  g_assert_null(driver->state->sensitivity);
  g_assert_null(driver->state->review);
  g_assert_false(shows_text(driver->window, "Exported"));
}

/* The works that are no jobs run too. */
static void
test_close(Driver *driver, gconstpointer data)
{
  for (gsize job = 0; job < G_N_ELEMENTS(jobs); job++) {
    start_app(driver, "--example", NULL);
    start_job(driver, job);
    qs_side_view_show_target(driver->session->side);
    qs_graph_view_select_one(driver->session->view, handle_of(driver, STEM), FALSE);
    qs_open_tensor_toggle(driver->session->tensor, (QsPort){driver->state->cursor});
    activate(driver, "win.fold", NULL);
    activate(driver, "win.reload", NULL);
    gtk_window_close(GTK_WINDOW(driver->window));
    g_assert_null(driver->window);
    stop_app(driver);
  }
}

static void
test_close_while_saving(Driver *driver, gconstpointer data)
{
  g_autofree char *path = temporary_path(driver, "kept.yaml");
  g_autofree char *saved = NULL;

  start_app(driver, "--example", NULL);
  activate(driver, "win.default-precision", "fp16");
  qs_config_store_save(driver->session->store, path);
  gtk_window_close(GTK_WINDOW(driver->window));
  WAIT_UNTIL(!driver->window);
  saved = read_text(path);
  g_assert_nonnull(strstr(saved, "default: fp16"));
}

static void
test_open_another(Driver *driver, gconstpointer data)
{
  g_autofree char *other = qs_test_example_path("fashion.fp32.onnx");

  start_app(driver, "--example", NULL);
  start_tuning(driver->session);
  qs_model_file_open(driver->session->model_file, &(QsOpenRequest){.model = other});
  wait_for_threads(driver);
  settle(driver);
  g_assert_cmpuint(driver->state->tuning.candidates->len, ==, 0);
  g_assert_false(driver->state->is_edited);
}

static gpointer
stop_at_a_tenth(const QsTask *task, const QsJob *job, GError **error)
{
  while (qs_job_report(job, 0.1, "Counting sheep", error))
    g_usleep(G_TIME_SPAN_MILLISECOND);
  return NULL;
}

/* The tuner is done with the example too soon for a look at its progress. */
static void
test_progress(Driver *driver, gconstpointer data)
{
  static const QsJobType endless = {stop_at_a_tenth, .activity = QS_ACTIVITY_TUNING};

  start_app(driver, "--example", NULL);
  qs_jobs_start(driver->session->jobs, &endless, NULL, NULL, NULL);
  WAIT_UNTIL(shows_text(driver->window, " s left"));
  assert_shows(driver, "activity_bar", "Counting sheep");
  g_assert_cmpfloat(gtk_progress_bar_get_fraction(find_widget(driver->window, "job_progress")), ==,
                    0.1);
  press(driver, "Down");
  g_assert_cmpuint(count_selected(driver), ==, 1);
  click_widget(find_widget(driver->window, "cancel_button"));
  settle(driver);
  g_assert_false(shows_text(driver->window, " s left"));
}

void
add_interruption_tests(void)
{
  add_test("/interruptions/cancel", test_cancel);
  add_test("/interruptions/close", test_close);
  add_test("/interruptions/close-while-saving", test_close_while_saving);
  add_test("/interruptions/open-another", test_open_another);
  add_test("/interruptions/progress", test_progress);
}
