#include "core/formats/atomic-file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gi18n-lib.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct QsAtomicFile {
  char *path;      /* as the user gave it */
  char *target;    /* with links followed */
  char *temporary; /* (nullable): NULL unless it exists */
  FILE *stream;
  guint64 size;
};

gboolean
qs_atomic_file_fail(const QsAtomicFile *file, const char *cause, GError **error)
{
  g_set_error(error, QS_ERROR, QS_ERROR_FILE, _("Cannot write “%s”: %s."), file->path, cause);
  return FALSE;
}

static gboolean
fail_with_errno(const QsAtomicFile *file, GError **error)
{
  return qs_atomic_file_fail(
      file, errno == ENOENT ? _("its folder does not exist") : g_strerror(errno), error);
}

static gboolean
open_temporary(QsAtomicFile *file, GError **error)
{
  struct stat old;
  gboolean exists = stat(file->target, &old) == 0;
  if (exists && !S_ISREG(old.st_mode))
    return qs_atomic_file_fail(
        file, S_ISDIR(old.st_mode) ? _("it is a folder") : _("it is a pipe or device"), error);
  if (exists && access(file->target, W_OK) != 0)
    return fail_with_errno(file, error);

  g_autofree char *folder = g_path_get_dirname(file->target);
  g_autofree char *name = g_build_filename(folder, ".quantscope-XXXXXX", NULL);
  int fd = g_mkstemp_full(name, O_RDWR | O_CLOEXEC, 0666);
  if (fd < 0)
    return fail_with_errno(file, error);
  file->temporary = g_steal_pointer(&name);

  /* Some file systems have no modes, which is no reason to fail. */
  if (exists)
    (void)fchmod(fd, old.st_mode & 0777);
  file->stream = fdopen(fd, "w");
  if (!file->stream) {
    fail_with_errno(file, error);
    close(fd);
  }
  return file->stream != NULL;
}

QsAtomicFile *
qs_atomic_file_new(const char *path, GError **error)
{
  g_autoptr(QsAtomicFile) file = g_new0(QsAtomicFile, 1);
  g_autofree char *resolved = realpath(path, NULL);
  file->path = g_strdup(path);
  file->target = g_strdup(resolved ? resolved : path);
  return open_temporary(file, error) ? g_steal_pointer(&file) : NULL;
}

void
qs_atomic_file_free(QsAtomicFile *file)
{
  if (file->stream)
    fclose(file->stream);
  if (file->temporary)
    unlink(file->temporary);
  g_free(file->temporary);
  g_free(file->target);
  g_free(file->path);
  g_free(file);
}

gboolean
qs_atomic_file_write(QsAtomicFile *file, const void *data, gsize length, GError **error)
{
  if (length > 0 && fwrite(data, 1, length, file->stream) != length)
    return fail_with_errno(file, error);
  file->size += length;
  return TRUE;
}

gboolean
qs_atomic_file_read(QsAtomicFile *file, guint64 offset, void *data, gsize length, GError **error)
{
  if (fflush(file->stream) != 0)
    return fail_with_errno(file, error);
  for (gsize done = 0; done < length;) {
    ssize_t got =
        pread(fileno(file->stream), (guint8 *)data + done, length - done, (off_t)(offset + done));
    if (got <= 0)
      return qs_atomic_file_fail(file, g_strerror(got < 0 ? errno : EIO), error);
    done += got;
  }
  return TRUE;
}

guint64
qs_atomic_file_size(const QsAtomicFile *file)
{
  return file->size;
}

static gboolean
sync_to_disk(QsAtomicFile *file, GError **error)
{
  if (fflush(file->stream) != 0 || (fsync(fileno(file->stream)) != 0 && errno != EINVAL) ||
      fclose(g_steal_pointer(&file->stream)) != 0)
    return fail_with_errno(file, error);
  return TRUE;
}

static gboolean
move_into_place(QsAtomicFile *file, GError **error)
{
  if (rename(file->temporary, file->target) != 0)
    return fail_with_errno(file, error);
  g_clear_pointer(&file->temporary, g_free);
  return TRUE;
}

gboolean
qs_atomic_file_commit(QsAtomicFile *file, QsAtomicFile *companion, GError **error)
{
  if (!sync_to_disk(file, error))
    return FALSE;
  if (!companion)
    return move_into_place(file, error);
  if (!sync_to_disk(companion, error))
    return FALSE;

  g_autofree char *backup = g_strconcat(companion->temporary, ".old", NULL);
  gboolean had_old = rename(companion->target, backup) == 0;
  if (!had_old && errno != ENOENT)
    return fail_with_errno(companion, error);

  gboolean ok = move_into_place(companion, error) && move_into_place(file, error);
  if (ok)
    unlink(backup);
  else if (had_old)
    (void)rename(backup, companion->target);
  else
    unlink(companion->target);
  return ok;
}

gboolean
qs_is_same_file(const char *a, const char *b)
{
  struct stat first, second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}
