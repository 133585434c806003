/* What a caller of engines relies on, against the mock runtime. */
#include "core/engines/engine.h"
#include "tests/support/builder.h"

#include <glib/gstdio.h>

#define N_NUMBERS 100000

typedef struct {
  QsModel *model;
  GPtrArray *feeds;
  char *library;
} Fixture;

static void
set_up(Fixture *fixture, gconstpointer unused)
{
  QsGraph *graph = qs_test_graph_new(17);

  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(N_NUMBERS));
  qs_test_node(graph, "Identity", "x", "y");
  qs_test_finish(graph, "y");
  *fixture = (Fixture){
      qs_model_new("identity.onnx", graph), qs_tensor_list_new(),
      g_test_build_filename(G_TEST_BUILT, "tests", "engines", "libmock-runtime.so", NULL)};
  g_ptr_array_add(fixture->feeds, qs_test_random_tensor(QS_DTYPE_F32, QS_SHAPE(N_NUMBERS), 0, 1));
}

static void
tear_down(Fixture *fixture, gconstpointer unused)
{
  qs_model_unref(fixture->model);
  g_ptr_array_unref(fixture->feeds);
  g_free(fixture->library);
}

static QsEngine *
open_mock(const Fixture *fixture, char *via)
{
  const QsEngineChoice choice = {.library = fixture->library, .via = via};
  g_autoptr(GError) error = NULL;
  QsEngine *engine = qs_engine_open(&choice, &(QsTargetChoice){&qs_target_ort_x64}, NULL, &error);

  g_assert_no_error(error);
  return engine;
}

static QsEngineSession *
load(const Fixture *fixture, QsEngine *engine)
{
  g_autoptr(GError) error = NULL;
  QsEngineSession *session =
      qs_engine_load(engine, fixture->model, fixture->model->graph, 1, 0, NULL, &error);

  g_assert_no_error(error);
  return session;
}

static void
assert_echoes(QsEngineSession *session, GPtrArray *feeds)
{
  g_autoptr(GError) error = NULL;
  g_autoptr(GPtrArray) outputs = qs_engine_session_run(session, feeds, NULL, &error);

  g_assert_no_error(error);
  g_assert_true(qs_tensor_equal(g_ptr_array_index(outputs, 0), g_ptr_array_index(feeds, 0)));
}

static void
test_next_load_starts_again(Fixture *fixture, gconstpointer unused)
{
  g_autoptr(GError) error = NULL;

  g_setenv("MOCK_RUN", "crash", TRUE);
  g_autoptr(QsEngine) engine = open_mock(fixture, NULL);
  g_unsetenv("MOCK_RUN");

  g_autoptr(QsEngineSession) lost = load(fixture, engine);
  g_assert_null(qs_engine_session_run(lost, fixture->feeds, NULL, &error));
  g_assert_error(error, QS_ERROR, QS_ERROR_ENGINE);
  g_clear_error(&error);

  g_autoptr(QsEngineSession) fresh = load(fixture, engine);
  g_assert_null(qs_engine_session_run(lost, fixture->feeds, NULL, &error));
  g_assert_error(error, QS_ERROR, QS_ERROR_ENGINE);
  g_clear_pointer(&lost, qs_engine_session_free);
  assert_echoes(fresh, fixture->feeds);
}

static void
test_feeds_are_sent_once(Fixture *fixture, gconstpointer unused)
{
  g_autofree char *path = NULL;
  GStatBuf status;

  g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
  g_autofree char *via = g_strdup_printf("sh -c 'tee \"$0\" | \"$1\"' '%s'", path);
  g_autoptr(QsEngine) engine = open_mock(fixture, via);
  g_autoptr(QsEngineSession) first = load(fixture, engine);
  g_autoptr(QsEngineSession) second = load(fixture, engine);

  assert_echoes(first, fixture->feeds);
  assert_echoes(second, fixture->feeds);
  /* The same list with another tensor in it is news. */
  g_ptr_array_set_size(fixture->feeds, 0);
  g_ptr_array_add(fixture->feeds, qs_test_random_tensor(QS_DTYPE_F32, QS_SHAPE(N_NUMBERS), 0, 1));
  assert_echoes(first, fixture->feeds);
  assert_echoes(first, fixture->feeds);
  g_assert_cmpint(g_stat(path, &status), ==, 0);
  g_assert_cmpuint(status.st_size / (N_NUMBERS * sizeof(float)), ==, 2);
  g_unlink(path);
}

static void
test_find_lists_what_opens(Fixture *fixture, gconstpointer unused)
{
  const QsEngineChoice choice = {.library = fixture->library};
  g_autoptr(GError) error = NULL;
  g_autoptr(GArray) found = qs_engines_find(&choice, NULL, &error);

  g_assert_no_error(error);
  g_assert_cmpuint(found->len, ==, 1);
  g_assert_true(g_array_index(found, QsEngineInfo, 0).kind == &qs_engine_ort);
  g_assert_cmpstr(g_array_index(found, QsEngineInfo, 0).version, ==, "1.99.0");
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add("/restart", Fixture, NULL, set_up, test_next_load_starts_again, tear_down);
  g_test_add("/feeds", Fixture, NULL, set_up, test_feeds_are_sent_once, tear_down);
  g_test_add("/find", Fixture, NULL, set_up, test_find_lists_what_opens, tear_down);
  return g_test_run();
}
