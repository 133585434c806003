/* Kills, fails or overtakes a writer of two files, at each step of putting them in place. */
#include "core/config/config-file.h"
#include "core/formats/onnx/onnx.h"
#include "tests/formats/scratch.h"
#include "tests/formats/wire.h"

#include <errno.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

/* More than is copied at once. */
#define WEIGHT_BYTES 1500000

enum {
  OLD = 1,
  NEW = 2,
  RIVAL = 3
};

/* Each of the two files shows its version. */
typedef struct {
  gboolean (*write)(const char *path, int version);
  /* Returns: the version, once both files agree on it */
  int (*read)(const char *path);
} Pair;

static int steps_left = -1;
static gboolean is_deadly;
static gboolean pauses;

static gboolean
trips(void)
{
  if (steps_left < 0 || steps_left-- > 0)
    return FALSE;
  if (pauses)
    return raise(SIGSTOP) != 0;
  if (is_deadly)
    raise(SIGKILL);
  errno = ENOSPC;
  return TRUE;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names */
int __real_rename(const char *from, const char *to);
int __wrap_rename(const char *from, const char *to);
int __wrap_fsync(int fd);
int __real_flock(int fd, int operation);
int __wrap_flock(int fd, int operation);

int
__wrap_rename(const char *from, const char *to)
{
  return trips() ? -1 : __real_rename(from, to);
}

int
__wrap_fsync(int fd)
{
  return trips() ? -1 : 0;
}

/* Stopping tells the parent that this writer has to wait. */
int
__wrap_flock(int fd, int operation)
{
  if (__real_flock(fd, operation | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    raise(SIGSTOP);
  return __real_flock(fd, operation);
}
/* NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming) */

static gboolean
write_model(const char *path, int version)
{
  g_autofree char *bytes = g_strnfill(WEIGHT_BYTES, (char)version);
  g_autofree char *weights = g_strdup_printf("source-%d/w.bin", version);
  g_autofree char *source = g_strdup_printf("source-%d/m.onnx", version);
  scratch_write(weights, bytes, WEIGHT_BYTES);
  g_autoptr(QsModel) model = qs_onnx_read(
      wire_save(source, MODEL(8, INITIALIZER("version", QS_DTYPE_U8, 1, wire_number(5, version)),
                              INITIALIZER("w", QS_DTYPE_U8, WEIGHT_BYTES, EXTERNAL("w.bin", "0")))),
      NULL, NULL);
  return qs_onnx_write(model, model->graph, path, NULL, NULL);
}

static int
read_model(const char *path)
{
  g_autoptr(GError) error = NULL;
  g_autoptr(QsModel) model = qs_onnx_read(path, NULL, &error);
  g_assert_no_error(error);
  g_assert_null(model->missing_weights);

  gint64 version = qs_tensor_get_int(qs_graph_find_value(model->graph, "version")->initializer, 0);
  const QsTensor *weights = qs_graph_find_value(model->graph, "w")->initializer;
  g_assert_cmpint(qs_tensor_get_int(weights, 0), ==, version);
  g_assert_cmpint(qs_tensor_get_int(weights, WEIGHT_BYTES - 1), ==, version);
  return (int)version;
}

static gboolean
write_config(const char *path, int version)
{
  g_autoptr(QsConfig) config = qs_config_new();
  g_autoptr(QsCalibration) calibration = qs_calibration_new("", version);

  config->default_precision = version;
  qs_config_set_calibration(config, calibration);
  return qs_config_write(config, path, NULL);
}

static int
read_config(const char *path)
{
  g_autoptr(GError) error = NULL;
  g_autoptr(QsConfig) config = qs_config_read(path, &error);

  g_assert_no_error(error);
  g_assert_nonnull(config->calibration);
  g_assert_cmpint(config->calibration->n_samples, ==, config->default_precision);
  return config->default_precision;
}

/* Returns: whether there are fewer steps */
static gboolean
write_until(const Pair *pair, const char *path, int step)
{
  pid_t child = fork();
  int status = 0;

  if (child == 0) {
    steps_left = step;
    gboolean ok = pair->write(path, NEW);
    _exit(!ok ? 1 : steps_left < 0 ? 2 : 0);
  }
  g_assert_cmpint(waitpid(child, &status, 0), ==, child);
  if (WIFSIGNALED(status))
    g_assert_cmpint(WTERMSIG(status), ==, SIGKILL);
  else if (WEXITSTATUS(status) != 1)
    g_assert_cmpint(pair->read(path), ==, NEW);
  return status == 0;
}

static guint
count_beside(const char *path)
{
  g_autofree char *name = g_path_get_dirname(path);
  g_autoptr(GDir) folder = g_dir_open(name, 0, NULL);
  guint count = 0;

  while (g_dir_read_name(folder))
    count++;
  return count;
}

static void
interrupt_each_step(const Pair *pair, gboolean has_old)
{
  gboolean has_finished = FALSE;
  int step = 0;

  for (; !has_finished; step++) {
    g_autofree char *name = g_strdup_printf("%d-%d-%d/out", is_deadly, has_old, step);
    const char *path = scratch_path(name);
    g_assert_true(!has_old || pair->write(path, OLD));
    has_finished = write_until(pair, path, step);

    gboolean exists = g_file_test(path, G_FILE_TEST_EXISTS);
    g_assert_true(exists || !has_old);
    gboolean is_new = exists && pair->read(path) == NEW;
    /* A config's old calibration stays, since a copy of the config may read it. */
    if (has_finished || (!is_deadly && !is_new))
      g_assert_cmpuint(count_beside(path), ==,
                       exists ? 2 + (has_old && is_new && pair->write == write_config) : 0);
  }
  g_assert_cmpint(step, >, 4);
}

static void
test_pair(gconstpointer pair)
{
  for (int variant = 0; variant < 4; variant++) {
    is_deadly = variant % 2;
    interrupt_each_step(pair, variant / 2);
  }
}

/* Returns: the writer if it has stopped, or 0 if it has succeeded */
static pid_t
await(pid_t child)
{
  int status = 0;

  g_assert_cmpint(waitpid(child, &status, WUNTRACED), ==, child);
  g_assert_true(WIFSTOPPED(status) || status == 0);
  return status ? child : 0;
}

static pid_t
start_writer(const Pair *pair, const char *path, int version, int step)
{
  pid_t child = fork();

  g_assert_cmpint(child, >=, 0);
  if (child == 0) {
    pauses = TRUE;
    steps_left = step;
    _exit(!pair->write(path, version));
  }
  return await(child);
}

static void
finish_writer(pid_t child)
{
  while (child) {
    g_assert_cmpint(kill(child, SIGCONT), ==, 0);
    child = await(child);
  }
}

static void
overtake_each_step(const Pair *pair, gboolean has_old)
{
  for (int step = 0;; step++) {
    g_autofree char *name = g_strdup_printf("%d-%d/out", has_old, step);
    const char *path = scratch_path(name);
    g_assert_true(!has_old || pair->write(path, OLD));

    pid_t first = start_writer(pair, path, NEW, step);
    if (!first) {
      g_assert_cmpint(step, >, 4);
      return;
    }
    pid_t second = start_writer(pair, path, RIVAL, -1);
    finish_writer(first);
    finish_writer(second);
    g_assert_cmpint(pair->read(path), ==, second ? RIVAL : NEW);
  }
}

static void
test_two_writers(gconstpointer pair)
{
  overtake_each_step(pair, FALSE);
  overtake_each_step(pair, TRUE);
}

static void
replace_once(double fraction, const char *stage, gpointer user_data)
{
  const char **path = user_data;

  if (fraction > 0 && *path)
    g_assert_true(write_model(g_steal_pointer(path), NEW));
}

static void
test_overtaken_reader(void)
{
  const char *path = scratch_path("out/m.onnx");
  const char *pending = path;
  g_autoptr(GError) error = NULL;

  g_assert_true(write_model(path, OLD));
  g_assert_null(qs_onnx_read(path, &(QsJob){NULL, replace_once, &pending}, &error));
  expect_error(&error, QS_ERROR_FILE, "*m.onnx” has changed*");
  g_assert_cmpint(read_model(path), ==, NEW);
}

int
main(int argc, char **argv)
{
  static const Pair model = {write_model, read_model}, config = {write_config, read_config};

  g_test_init(&argc, &argv, NULL);
  g_test_add_data_func("/interrupted/model-and-weights", &model, test_pair);
  g_test_add_data_func("/interrupted/config-and-calibration", &config, test_pair);
  g_test_add_data_func("/two-writers/model-and-weights", &model, test_two_writers);
  g_test_add_data_func("/two-writers/config-and-calibration", &config, test_two_writers);
  g_test_add_func("/overtaken-reader", test_overtaken_reader);
  return g_test_run();
}
