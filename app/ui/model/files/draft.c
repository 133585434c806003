#include "app/ui/model/files/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>

#include "core/config/config-file.h"

struct QsDraft {
  char *folder;
  char *path;
  int lock; /* the system releases it however the program ends */
  gboolean is_ours;
  GMutex writing;
};

static char *
dup_drafts_folder(void)
{
  return g_build_filename(g_get_user_state_dir(), "quantscope", "drafts", NULL);
}

static char *
dup_key(const char *model_path)
{
  g_autofree char *absolute = g_canonicalize_filename(model_path, NULL);

  return g_compute_checksum_for_string(G_CHECKSUM_SHA1, absolute, -1);
}

/* Returns: (nullable): NULL if a window holds it */
static QsDraft *
claim(const char *folder, gboolean is_ours)
{
  int lock = g_open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
  QsDraft *draft;

  if (lock < 0)
    return NULL;
  if (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    g_close(lock, NULL);
    return NULL;
  }
  draft = g_atomic_rc_box_new(QsDraft);
  *draft = (QsDraft){g_strdup(folder), g_build_filename(folder, "edits.yaml", NULL), lock, is_ours};
  g_mutex_init(&draft->writing);
  return draft;
}

QsDraft *
qs_draft_new(const char *model_path)
{
  g_autofree char *drafts = dup_drafts_folder();
  g_autofree char *key = dup_key(model_path);
  g_autofree char *folder = g_strdup_printf("%s/%s-XXXXXX", drafts, key);

  return g_mkdir_with_parents(drafts, 0700) == 0 && g_mkdtemp(folder) ? claim(folder, TRUE) : NULL;
}

QsDraft *
qs_draft_find_orphan(const char *model_path)
{
  g_autofree char *drafts = dup_drafts_folder();
  g_autofree char *key = dup_key(model_path);
  g_autoptr(GDir) dir = g_dir_open(drafts, 0, NULL);

  for (const char *name; dir && (name = g_dir_read_name(dir));) {
    g_autofree char *folder = g_build_filename(drafts, name, NULL);
    QsDraft *draft = g_str_has_prefix(name, key) ? claim(folder, FALSE) : NULL;

    if (draft && g_file_test(draft->path, G_FILE_TEST_EXISTS))
      return draft;
    g_clear_pointer(&draft, qs_draft_unref);
  }
  return NULL;
}

void
qs_draft_adopt(QsDraft *draft)
{
  draft->is_ours = TRUE;
}

static void
remove_folder(const char *folder)
{
  g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);

  for (const char *name; dir && (name = g_dir_read_name(dir));) {
    g_autofree char *path = g_build_filename(folder, name, NULL);

    g_remove(path);
  }
  g_rmdir(folder);
}

static void
clear_draft(gpointer data)
{
  QsDraft *draft = data;

  if (draft->is_ours)
    remove_folder(draft->folder);
  g_close(draft->lock, NULL);
  g_mutex_clear(&draft->writing);
  g_free(draft->folder);
  g_free(draft->path);
}

void
qs_draft_unref(QsDraft *draft)
{
  g_atomic_rc_box_release_full(draft, clear_draft);
}

const char *
qs_draft_get_path(const QsDraft *draft)
{
  return draft->path;
}

void
qs_draft_write(QsDraft *draft, const QsConfig *config)
{
  g_autoptr(QsConfig) copy = qs_config_copy(config);

  /* Its calibration goes beside it, not over the user's. */
  g_clear_pointer(&copy->calibration_file, g_free);
  g_mutex_lock(&draft->writing);
  qs_config_write(copy, draft->path, NULL);
  g_mutex_unlock(&draft->writing);
}
