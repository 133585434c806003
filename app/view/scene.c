#include "app/view/scene.h"

#include "core/formats/atomic-file.h"

double
qs_shown_latency(const QsRunProfile *run, const QsDiagram *diagram, QsHandle node)
{
  return run->nodes[node].latency_ms + (diagram->folded ? run->nodes[node].qdq_ms : 0);
}

gboolean
qs_look_write(const QsLook *look, const char *path, QsPictureSize *size, const QsJob *job,
              GError **error)
{
  g_autoptr(QsAtomicFile) file = NULL;
  g_autoptr(GBytes) bytes = NULL;
  QsPictureFormat format;

  return qs_picture_format_parse(path, &format, error) &&
         (file = qs_atomic_file_new(path, error)) &&
         (bytes = qs_picture_render(look, format, size, job, error)) &&
         qs_atomic_file_write(file, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                              error) &&
         qs_atomic_file_commit(file, error);
}
