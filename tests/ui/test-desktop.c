/* Files that change under the window, drops, drafts and what is remembered. */
#include "app/ui/session-private.h"
#include "tests/support/builder.h"
#include "tests/ui/steps.h"

static void
write_text(const char *path, const char *text)
{
  g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

static void
copy_example(const char *name, const char *path)
{
  g_autofree char *source = qs_test_example_path(name);
  g_autofree char *bytes = NULL;
  gsize length;

  g_assert_true(g_file_get_contents(source, &bytes, &length, NULL));
  g_assert_true(g_file_set_contents(path, bytes, (gssize)length, NULL));
}

static void
test_outside_edits(Driver *driver, gconstpointer data)
{
  g_autofree char *path = temporary_path(driver, "precision.yaml");
  g_autofree char *model = qs_test_example_path("fashion.qdq-s8.onnx");
  g_autofree char *glow = temporary_path(driver, "glow.yaml");
  g_autofree char *listed = NULL;
  g_autofree char *saved = NULL;

  write_text(path, "version: 1\n");
  start_app(driver, "--example", "--config", path, NULL);
  write_text(path, "version: 1\nnodes:\n  " CONV1 ": fp16  # too noisy\n");
  WAIT_UNTIL(driver->state->config->nodes->len == 1);
  settle(driver);
  g_assert_cmpstr(look_of(driver, CONV1)->badge, ==, "FP16");
  g_assert_false(driver->state->is_edited);

  click_node(driver, CONV2, NULL);
  set_precision(driver, "precision_fp32");
  write_text(path, "version: 1\nnodes: [\n");
  WAIT_UNTIL(shows_text(driver->window, "Cannot Reload the Config"));
  press(driver, "ctrl+s");
  answer("Replace the Other Edits?", "cancel");
  write_text(path, "version: 1\nnodes:\n  " CONV1 ": fp32  # still noisy\n");
  WAIT_UNTIL(shows_text(driver->window, "you have unsaved edits"));
  settle(driver);
  g_assert_cmpstr(look_of(driver, CONV2)->badge, ==, "FP32");
  click_widget(find_widget(driver->window, "accept_button"));
  settle(driver);
  g_assert_cmpstr(look_of(driver, CONV2)->badge, ==, "INT8");
  press(driver, "ctrl+z");
  settle(driver);
  g_assert_cmpstr(look_of(driver, CONV2)->badge, ==, "FP32");
  press(driver, "ctrl+y");
  set_precision(driver, "precision_fp16");
  press(driver, "ctrl+s");
  g_assert_true(g_file_get_contents(path, &saved, NULL, NULL));
  g_assert_nonnull(strstr(saved, CONV2 ": fp16"));
  g_assert_nonnull(strstr(saved, "# still noisy"));
  activate(driver, "win.save-for-glow", NULL);
  choose_file(glow);
  answer("“fp32”", "close");
  g_assert_true(g_file_get_contents(glow, &listed, NULL, NULL));
  g_assert_nonnull(strstr(listed, "FP16NodeInstanceNames"));

  stop_app(driver);
  start_app(driver, model, "--config", path, NULL);
  g_assert_true(g_str_has_suffix(driver->state->options.reference->path, "fashion.fp32.onnx"));
}

static void
test_reload_and_draft(Driver *driver, gconstpointer data)
{
  g_autofree char *path = temporary_path(driver, "model.onnx");
  g_autofree char *draft = NULL;
  g_autofree char *text = NULL;

  copy_example("fashion.fp32.onnx", path);
  start_app(driver, path, NULL);
  click_node(driver, FLOAT_CONV1, NULL);
  click_node(driver, CONV1, "ctrl");
  set_precision(driver, "precision_fp16");
  copy_example("fashion.qdq-s8.onnx", path);
  WAIT_UNTIL(shows_text(driver->window, "no longer has 1 node"));
  settle(driver);
  g_assert_cmpstr(look_of(driver, STEM)->badge, ==, "INT8");
  g_assert_cmpstr(look_of(driver, CONV1)->badge, ==, "FP16");

  /* A crash is a window that ends without removing its draft. */
  draft = qs_session_dup_draft_path(driver->session);
  WAIT_UNTIL(!driver->session->draft_timer);
  g_assert_true(g_file_get_contents(draft, &text, NULL, NULL));
  stop_app(driver);
  g_assert_false(g_file_test(draft, G_FILE_TEST_EXISTS));
  write_text(draft, text);
  start_app(driver, NULL);
  click_text(find_widget(driver->window, "recent_list"), "model.onnx");
  settle(driver);
  click_text(driver->window, "Restore");
  settle(driver);
  g_assert_cmpstr(look_of(driver, CONV1)->badge, ==, "FP16");
  g_assert_true(driver->state->is_edited);
}

/* Xvfb has neither a file manager nor a touchpad, so these go straight to the controllers. */
static gpointer
find_controller(gpointer widget, GType type)
{
  g_autoptr(GListModel) controllers = gtk_widget_observe_controllers(widget);

  for (guint i = 0; i < g_list_model_get_n_items(controllers); i++) {
    g_autoptr(GObject) controller = g_list_model_get_item(controllers, i);
    if (G_OBJECT_TYPE(controller) == type)
      return controller;
  }
  g_error("There is no %s", g_type_name(type));
}

static void
drop(Driver *driver, const char *path)
{
  g_auto(GValue) value = G_VALUE_INIT;
  gboolean is_taken;

  g_value_take_object(g_value_init(&value, G_TYPE_FILE), g_file_new_for_path(path));
  g_signal_emit_by_name(find_controller(driver->window, GTK_TYPE_DROP_TARGET), "drop", &value, 0.0,
                        0.0, &is_taken);
  g_assert_true(is_taken);
  settle(driver);
}

static void
write_image(Driver *driver, const char *name)
{
  g_autofree char *path = temporary_path(driver, name);
  cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, 40, 30);

  g_assert_cmpint(cairo_surface_write_to_png(image, path), ==, CAIRO_STATUS_SUCCESS);
  cairo_surface_destroy(image);
}

static void
test_drops_and_memory(Driver *driver, gconstpointer data)
{
  g_autofree char *model = qs_test_example_path("fashion.fp32.onnx");
  g_autofree char *config = temporary_path(driver, "images.yaml");
  g_autofree char *labels = temporary_path(driver, "labels.txt");
  gpointer pinch;
  double zoom;

  write_image(driver, "a.png");
  write_image(driver, "b.png");
  write_text(labels, "3\n7\n");
  write_text(config, "version: 1\nsamples:\n  mean: 0.25\n");
  start_app(driver, NULL);
  drop(driver, model);
  drop(driver, driver->folder);
  drop(driver, labels);
  assert_shows(driver, "data_button", "2 labelled");
  drop(driver, config);
  g_assert_nonnull(strstr(qs_samples_reading(driver->state->options.samples), "0.25"));
  g_assert_cmpuint(qs_samples_label(driver->state->labelled, 1), ==, 7);

  pinch = find_controller(canvas_of(driver), GTK_TYPE_GESTURE_ZOOM);
  zoom = qs_canvas_get_viewport(canvas_of(driver))->zoom;
  g_signal_emit_by_name(pinch, "begin", NULL);
  g_signal_emit_by_name(pinch, "scale-changed", 1.2);
  g_signal_emit_by_name(pinch, "scale-changed", 1.5);
  g_assert_cmpfloat_with_epsilon(qs_canvas_get_viewport(canvas_of(driver))->zoom, 1.5 * zoom, 1e-9);

  press(driver, "shift+F9");
  gtk_paned_set_position(find_widget(driver->window, "side_split"), 333);
  press(driver, "ctrl+w");
  stop_app(driver);
  start_app(driver, model, NULL);
  g_assert_false(gtk_widget_get_visible(find_widget(driver->window, "inspector")));
  g_assert_cmpint(gtk_paned_get_position(find_widget(driver->window, "side_split")), ==, 333);
}

void
add_desktop_tests(void)
{
  add_test("/desktop/outside-edits", test_outside_edits);
  add_test("/desktop/reload-and-draft", test_reload_and_draft);
  add_test("/desktop/drops-and-memory", test_drops_and_memory);
}
