#include "core/formats/atomic-file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gi18n-lib.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define COPY_BYTES (1 << 20)
#define LOCK_NAME ".quantscope-lock"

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
  return QS_FAIL(error, QS_ERROR_FILE, _("Cannot write “%s”: %s."), file->path, cause);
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
  if (fflush(file->stream) != 0 || (fsync(fileno(file->stream)) != 0 && errno != EINVAL))
    return fail_with_errno(file, error);
  return TRUE;
}

/* Keeps renames in their order through a power cut. Not every file system can. */
static void
sync_folder_of(const char *path)
{
  g_autofree char *folder = g_path_get_dirname(path);
  int fd = open(folder, O_RDONLY | O_CLOEXEC);

  if (fd >= 0) {
    (void)fsync(fd);
    close(fd);
  }
}

static gboolean
move_into_place(QsAtomicFile *file, GError **error)
{
  if (rename(file->temporary, file->target) != 0)
    return fail_with_errno(file, error);
  g_clear_pointer(&file->temporary, g_free);
  sync_folder_of(file->target);
  return TRUE;
}

gboolean
qs_atomic_file_commit(QsAtomicFile *file, GError **error)
{
  return sync_to_disk(file, error) && move_into_place(file, error);
}

gboolean
qs_atomic_file_commit_scratch(QsAtomicFile *file, GError **error)
{
  if (fflush(file->stream) != 0 || rename(file->temporary, file->target) != 0)
    return fail_with_errno(file, error);
  g_clear_pointer(&file->temporary, g_free);
  return TRUE;
}

/* A hard link would be cheaper, but ONNX's own loader refuses weights that have two. */
static gboolean
duplicate(QsAtomicFile *file, const char *path, GError **error)
{
  g_autoptr(QsAtomicFile) copy = qs_atomic_file_new(path, error);
  g_autofree void *chunk = g_malloc(COPY_BYTES);
  for (guint64 offset = 0; copy && offset < file->size; offset += COPY_BYTES) {
    gsize length = MIN(COPY_BYTES, file->size - offset);
    if (!qs_atomic_file_read(file, offset, chunk, length, error) ||
        !qs_atomic_file_write(copy, chunk, length, error))
      return FALSE;
  }
  return copy && qs_atomic_file_commit(copy, error);
}

/* The turn of one writer, of any process or thread, to put a pair into a folder. It is a file of
 * its own, because NFS locks only what is open for writing. */
typedef struct {
  char *path;
  int fd;
} Turn;

static gboolean
is_at(int fd, const char *path)
{
  struct stat held, named;
  return fstat(fd, &held) == 0 && lstat(path, &named) == 0 && held.st_ino == named.st_ino;
}

static int
open_lock(const char *path)
{
  const int flags = O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  int fd = open(path, O_RDWR | flags, 0666);

  /* It may be another user's. */
  return fd < 0 && errno == EACCES ? open(path, O_RDONLY | flags, 0666) : fd;
}

/* Returns: (transfer full) */
static Turn *
wait_for_turn(const QsAtomicFile *file, GError **error)
{
  g_autofree char *folder = g_path_get_dirname(file->target);
  g_autofree char *path = g_build_filename(folder, LOCK_NAME, NULL);

  for (int fd; (fd = open_lock(path)) >= 0; close(fd)) {
    /* A file system without locks is no reason to fail. The writer before us removes its file, so
     * a lock counts only if the file is still there. */
    if (flock(fd, LOCK_EX) == 0 ? is_at(fd, path) : errno != EINTR)
      return g_memdup2(&(Turn){g_steal_pointer(&path), fd}, sizeof(Turn));
  }
  g_autofree char *cause = g_strdup_printf("%s: %s", path, g_strerror(errno));
  qs_atomic_file_fail(file, cause, error);
  return NULL;
}

static void
end_turn(Turn *turn)
{
  unlink(turn->path);
  close(turn->fd);
  g_free(turn->path);
  g_free(turn);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Turn, end_turn)

/* Two names cannot change in one step, and either order would pair an old file with a new one for
 * a moment. So an interim file, which refers to a spare name, stands in while the companion is
 * replaced. */
static gboolean
replace_pair(QsAtomicFile *file, QsAtomicFile *companion, QsReferrerFunc write, gpointer user_data,
             GError **error)
{
  g_autofree char *suffix = g_strdup_printf(".%08x", g_random_int());
  g_autofree char *spare = g_strconcat(companion->path, suffix, NULL);
  g_autoptr(QsAtomicFile) interim = qs_atomic_file_new(file->path, error);

  if (!interim || !write(interim, suffix, user_data, error) || !sync_to_disk(interim, error) ||
      !duplicate(companion, spare, error))
    return FALSE;

  g_autoptr(Turn) turn = wait_for_turn(companion, error);
  gboolean stands_in = turn && move_into_place(interim, error);
  gboolean ok = stands_in && move_into_place(companion, error) && move_into_place(file, error);
  if (ok || !stands_in)
    unlink(spare);
  return ok;
}

static gboolean
add_pair(QsAtomicFile *file, QsAtomicFile *companion, GError **error)
{
  if (!move_into_place(companion, error))
    return FALSE;

  gboolean ok = move_into_place(file, error);
  if (!ok)
    unlink(companion->target);
  return ok;
}

gboolean
qs_atomic_file_commit_pair(QsAtomicFile *file, QsAtomicFile *companion, QsReferrerFunc write,
                           gpointer user_data, GError **error)
{
  if (!sync_to_disk(file, error) || !sync_to_disk(companion, error))
    return FALSE;

  g_autoptr(Turn) turn = wait_for_turn(companion, error);
  if (!turn)
    return FALSE;
  if (!g_file_test(file->target, G_FILE_TEST_EXISTS) &&
      !g_file_test(companion->target, G_FILE_TEST_EXISTS))
    return add_pair(file, companion, error);

  /* Nobody should wait while gigabytes are copied. */
  g_clear_pointer(&turn, end_turn);
  return replace_pair(file, companion, write, user_data, error);
}

gboolean
qs_is_same_file(const char *a, const char *b)
{
  struct stat first, second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}
