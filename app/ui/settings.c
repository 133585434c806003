#include "app/ui/settings.h"

#define G_SETTINGS_ENABLE_BACKEND
#include <gio/gsettingsbackend.h>

#include "app/ui/example.h"
#include "qs-build-config.h"

#define MAX_RECENT 6

/* The program's own comes first: GLib does not search every prefix, and may know another
 * version's. Returns: (nullable) (transfer full) */
static GSettingsSchema *
find_schema(void)
{
  g_autofree char *folder = qs_schemas_path();
  GSettingsSchemaSource *known = g_settings_schema_source_get_default();
  g_autoptr(GSettingsSchemaSource) own =
      g_settings_schema_source_new_from_directory(folder, known, FALSE, NULL);
  GSettingsSchemaSource *source = own ? own : known;

  return source ? g_settings_schema_source_lookup(source, QS_APP_ID, TRUE) : NULL;
}

/* dconf cannot write without a session bus, so the file of GSETTINGS_BACKEND=keyfile stands in.
 * Returns: (transfer full) */
static GSettingsBackend *
choose_backend(void)
{
  g_autofree char *path =
      g_build_filename(g_get_user_config_dir(), "glib-2.0", "settings", "keyfile", NULL);

  if (g_getenv("GSETTINGS_BACKEND") ||
      g_application_get_dbus_connection(g_application_get_default()))
    return g_settings_backend_get_default();
  return g_keyfile_settings_backend_new(path, "/", NULL);
}

GSettings *
qs_settings_new(void)
{
  static GSettingsSchema *schema;
  static GSettingsBackend *backend;

  if (!backend) {
    backend = choose_backend();
    schema = find_schema();
    if (!schema)
      g_message("Nothing is remembered until glib-compile-schemas has compiled %s", QS_APP_ID);
  }
  return schema ? g_settings_new_full(schema, backend, NULL) : NULL;
}

/* They are kept as URIs, since a path need not be UTF-8. */
GStrv
qs_settings_list_recent(void)
{
  g_autoptr(GSettings) settings = qs_settings_new();
  g_auto(GStrv) uris = settings ? g_settings_get_strv(settings, "recent-models") : NULL;
  g_autoptr(GStrvBuilder) paths = g_strv_builder_new();

  for (guint i = 0; uris && uris[i] && i < MAX_RECENT; i++) {
    g_autofree char *path = g_filename_from_uri(uris[i], NULL, NULL);

    if (path && g_file_test(path, G_FILE_TEST_IS_REGULAR))
      g_strv_builder_add(paths, path);
  }
  return g_strv_builder_end(paths);
}

void
qs_settings_add_recent(const char *path)
{
  g_autoptr(GSettings) settings = qs_settings_new();
  g_auto(GStrv) older = qs_settings_list_recent();
  g_autofree char *newest = g_canonicalize_filename(path, NULL);
  g_autoptr(GPtrArray) uris = g_ptr_array_new_null_terminated(MAX_RECENT, g_free, TRUE);

  g_ptr_array_add(uris, g_filename_to_uri(newest, NULL, NULL));
  for (char **other = older; *other && uris->len < MAX_RECENT; other++)
    if (!g_str_equal(*other, newest))
      g_ptr_array_add(uris, g_filename_to_uri(*other, NULL, NULL));
  if (settings)
    g_settings_set_strv(settings, "recent-models", (const char *const *)uris->pdata);
}
