/* The user's own judge: a program that gets a folder of outputs and one of the reference's, and
 * prints a number. */
#include "core/formats/npz-writer.h"
#include "core/graph/text.h"
#include "core/metrics/metric.h"

#include <errno.h>
#include <glib/gi18n-lib.h>
#include <glib/gstdio.h>
#include <math.h>
#include <unistd.h>

/* The uncertainty comes from leaving out each of so many parts of the samples in turn. */
#define N_PARTS 5
#define MOST_QUOTED 400

typedef struct {
  const char *command;
  GStrv words;
  GMutex lock;
  char *folder; /* (nullable): holds the records' files, from the first one on */
  guint n_files;
} Command;

typedef struct {
  guint sample; /* its original index */
  char *ours, *theirs;
} Record;

static void
free_state(gpointer data)
{
  Command *self = data;

  if (self->folder)
    g_rmdir(self->folder);
  g_free(self->folder);
  g_mutex_clear(&self->lock);
  g_strfreev(self->words);
  g_free(self);
}

static gboolean
fit(const QsCase *judged, gpointer *state, GError **error)
{
  g_autoptr(GError) cause = NULL;
  GStrv words;

  if (!judged->command)
    return QS_FAIL(error, QS_ERROR_CONFIG, _("No command is given to judge the outputs."));
  if (!g_shell_parse_argv(judged->command, NULL, &words, &cause))
    return QS_FAIL(error, QS_ERROR_CONFIG, _("“%s” is not a command: %s"), judged->command,
                   cause->message);

  Command *self = *state = g_new0(Command, 1);
  self->command = judged->command;
  self->words = words;
  g_mutex_init(&self->lock);
  return TRUE;
}

/* Returns: (transfer full): a path that nothing has yet */
static char *
make_path(Command *self, GError **error)
{
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);

  if (!self->folder && !(self->folder = g_dir_make_tmp("quantscope-outputs-XXXXXX", error)))
    return NULL;
  return g_strdup_printf("%s" G_DIR_SEPARATOR_S "%u", self->folder, self->n_files++);
}

/* @path: (out) (transfer full) */
static gboolean
write_outputs(const QsJudgedSample *sample, const GPtrArray *outputs, char **path, GError **error)
{
  const QsCase *judged = sample->judged;
  g_autoptr(QsNpzWriter) writer =
      (*path = make_path(sample->state, error)) ? qs_npz_writer_new(*path, FALSE, error) : NULL;

  for (guint i = 0; writer && i < judged->n_outputs; i++)
    if (!qs_npz_writer_append(writer, qs_case_output(judged, i)->name,
                              outputs->pdata[judged->outputs[i]], error))
      return FALSE;

  g_autoptr(QsAtomicFile) file = writer ? qs_npz_writer_prepare(writer, error) : NULL;
  return file && qs_atomic_file_commit_scratch(file, error);
}

static void
remove_path(char *path)
{
  if (path)
    g_remove(path);
  g_free(path);
}

static void
free_record(gpointer data)
{
  Record *record = data;

  remove_path(record->ours);
  remove_path(record->theirs);
  g_free(record);
}

static gpointer
record(const QsJudgedSample *sample, GError **error)
{
  Record *made = g_new0(Record, 1);

  made->sample = qs_samples_original_index(sample->samples, sample->index);
  if (write_outputs(sample, sample->actual, &made->ours, error) &&
      write_outputs(sample, sample->expected, &made->theirs, error))
    return made;
  free_record(made);
  return NULL;
}

/* A folder of links, which goes with its contents. */
typedef char Folder;

static void
remove_folder(Folder *path)
{
  g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);

  for (const char *name; folder && (name = g_dir_read_name(folder));)
    remove_path(g_build_filename(path, name, NULL));
  remove_path(path);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Folder, remove_folder)

/* @records: of Record. Returns: (transfer full) */
static Folder *
make_folder(Command *self, const GPtrArray *records, gboolean of_reference, GError **error)
{
  g_autoptr(Folder) folder = make_path(self, error);
  int status = folder ? g_mkdir(folder, 0700) : -1;

  for (guint i = 0; status == 0 && i < records->len; i++) {
    const Record *one = records->pdata[i];
    g_autofree char *path = g_strdup_printf("%s" G_DIR_SEPARATOR_S "%06u.npz", folder, one->sample);
    status = symlink(of_reference ? one->theirs : one->ours, path);
  }
  if (folder && status != 0)
    return QS_FAIL_NULL(error, QS_ERROR_FILE, _("The outputs cannot be put in “%s”: %s"), folder,
                        g_strerror(errno));
  return g_steal_pointer(&folder);
}

/* Returns: (transfer full): valid text */
static char *
dup_last_line(GBytes *printed)
{
  gsize size;
  const char *data = g_bytes_get_data(printed, &size);
  gsize kept = MIN(size, MOST_QUOTED);
  g_autofree char *text = kept > 0 ? g_utf8_make_valid(data + size - kept, (gssize)kept) : NULL;
  char *line = text ? strrchr(g_strchomp(text), '\n') : NULL;

  return qs_text_printable(text ? g_strchug(line ? line : text) : "");
}

static gboolean
read_answer(const Command *self, GSubprocess *process, GBytes *printed, GBytes *complaints,
            double *number, GError **error)
{
  g_autofree char *answer = dup_last_line(printed), *complaint = dup_last_line(complaints);
  g_autoptr(GError) cause = NULL;
  char *end;

  if (!g_spawn_check_wait_status(g_subprocess_get_status(process), &cause))
    return QS_FAIL(error, QS_ERROR_DATA, _("The metric’s command “%s” failed. %s. %s"),
                   self->command, cause->message, *complaint ? complaint : answer);
  *number = g_ascii_strtod(answer, &end);
  return (end != answer && !*end) ||
         QS_FAIL(error, QS_ERROR_DATA,
                 _("The metric’s command “%s” must print a number as its last line, not “%s”."),
                 self->command, answer);
}

static gboolean
run_command(const Command *self, const char *ours, const char *theirs, double *number,
            const QsJob *job, GError **error)
{
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_autoptr(GBytes) printed = NULL, complaints = NULL;
  g_autoptr(GError) cause = NULL;

  g_strv_builder_addv(builder, (const char **)self->words);
  g_strv_builder_add_many(builder, ours, theirs, NULL);

  g_auto(GStrv) words = g_strv_builder_end(builder);
  g_autoptr(GSubprocess) process =
      g_subprocess_newv((const char *const *)words,
                        G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_PIPE, &cause);
  if (!process)
    return QS_FAIL(error, QS_ERROR_FILE, _("The metric’s command “%s” does not start: %s"),
                   self->command, cause->message);
  if (!g_subprocess_communicate(process, NULL, job ? job->cancellable : NULL, &printed, &complaints,
                                error)) {
    g_subprocess_force_exit(process);
    return FALSE;
  }
  /* Ctrl+C ends the command too. */
  return qs_job_check(job, error) && read_answer(self, process, printed, complaints, number, error);
}

/* Judges the records that are not of the part @left_out. */
static gboolean
judge_without(Command *self, const gpointer *records, guint count, guint left_out,
              gboolean of_reference, double *number, const QsJob *job, GError **error)
{
  g_autoptr(GPtrArray) kept = g_ptr_array_new();

  for (guint i = 0; i < count; i++)
    if (i % N_PARTS != left_out)
      g_ptr_array_add(kept, records[i]);

  g_autoptr(Folder) ours = make_folder(self, kept, of_reference, error);
  g_autoptr(Folder) theirs = ours ? make_folder(self, kept, TRUE, error) : NULL;
  return theirs && run_command(self, ours, theirs, number, job, error);
}

/* A command may have no answer for fewer samples. Returns: 0 then */
static double
find_error(Command *self, const gpointer *records, guint count, double figure, const QsJob *job)
{
  guint n_parts = MIN(count, N_PARTS);
  double sum = 0, squares = 0, rest;

  for (guint part = 0; part < n_parts; part++) {
    if (!judge_without(self, records, count, part, FALSE, &rest, job, NULL))
      return 0;
    sum += rest - figure;
    squares += pow(rest - figure, 2);
  }
  return sqrt(fmax(squares - sum * sum / n_parts, 0) * (1 - 1.0 / n_parts));
}

static gboolean
ask(gpointer state, const gpointer *records, guint count, gboolean wants_error, QsLoss *loss,
    const QsJob *job, GError **error)
{
  *loss = (QsLoss){count, .reference_figure = NAN};
  if (!judge_without(state, records, count, N_PARTS, FALSE, &loss->figure, job, error))
    return FALSE;
  if (!wants_error)
    return TRUE;
  /* Nor need it have one for equal outputs, as where it divides by their difference. */
  if (!judge_without(state, records, count, N_PARTS, TRUE, &loss->reference_figure, job, NULL))
    loss->reference_figure = NAN;
  loss->error = count > 1 ? find_error(state, records, count, loss->figure, job) : 0;
  return qs_job_check(job, error);
}

static double
negate(double number)
{
  return -number;
}

const QsMetric qs_metric_command = {
    .name = "command",
    .title = N_("Your own command"),
    .unit = "",
    .axis_unit = "",
    .n_decimals = 4,
    .higher_is_better = TRUE,
    .as_value = "{number}",
    .as_score = N_("score {number}"),
    .as_budget = N_("a score of {number} from the command, beside {reference}"),
    .budget = {-INFINITY, INFINITY, .usual = 0.99, .step = 0.01, .takes = N_("a number")},
    .fit = fit,
    .free_state = free_state,
    .record = record,
    .free_record = free_record,
    .ask = ask,
    .to_value = negate,
    .to_loss = negate,
};
