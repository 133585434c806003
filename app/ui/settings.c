#include "app/ui/settings.h"

#define MAX_RECENT 6

char *
qs_settings_dup_path(void)
{
  return g_build_filename(g_get_user_state_dir(), "quantscope", "window.ini", NULL);
}

GKeyFile *
qs_settings_load(void)
{
  g_autofree char *path = qs_settings_dup_path();
  GKeyFile *settings = g_key_file_new();

  g_key_file_load_from_file(settings, path, G_KEY_FILE_NONE, NULL);
  return settings;
}

void
qs_settings_save(GKeyFile *settings)
{
  g_autofree char *path = qs_settings_dup_path();
  g_autofree char *folder = g_path_get_dirname(path);

  g_mkdir_with_parents(folder, 0700);
  g_key_file_save_to_file(settings, path, NULL);
}

/* They are kept as URIs, since a path need not be UTF-8. */
GStrv
qs_settings_list_recent(void)
{
  g_autoptr(GKeyFile) settings = qs_settings_load();
  g_auto(GStrv) uris = g_key_file_get_string_list(settings, "files", "recent", NULL, NULL);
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
  g_autoptr(GKeyFile) settings = qs_settings_load();
  g_auto(GStrv) older = qs_settings_list_recent();
  g_autofree char *newest = g_canonicalize_filename(path, NULL);
  g_autoptr(GPtrArray) uris = g_ptr_array_new_with_free_func(g_free);

  g_ptr_array_add(uris, g_filename_to_uri(newest, NULL, NULL));
  for (char **other = older; *other && uris->len < MAX_RECENT; other++)
    if (!g_str_equal(*other, newest))
      g_ptr_array_add(uris, g_filename_to_uri(*other, NULL, NULL));
  g_key_file_set_string_list(settings, "files", "recent", (const char *const *)uris->pdata,
                             uris->len);
  qs_settings_save(settings);
}
