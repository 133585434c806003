#include "system.h"

#include "ort-provider.h"

#include <ctype.h>
#include <strings.h>

#define NAME_SUFFIX "ExecutionProvider"
/* Ours, among a provider's options: the path of a plug-in. */
#define LIBRARY_KEY "library"

/* The providers that have functions of their own, by their places in the table. */
static const struct {
  const char *name;
  int create, update, append, release;
} special[] = {
    {"CUDA", 205, 206, 204, 208},
    {"Tensorrt", 171, 172, 170, 174},
    {"Dnnl", 240, 241, 239, 243},
};

static struct {
  const char *name; /* in ONNX Runtime's spelling; NULL for the CPU */
  void *device;     /* of a plug-in */
  char **keys, **values;
  size_t n_options;
} chosen;

static int
short_length(const char *name)
{
  const char *suffix = strcasestr(name, NAME_SUFFIX);

  return (int)(suffix ? (size_t)(suffix - name) : strlen(name));
}

static bool
names_match(const char *a, const char *b)
{
  return short_length(a) == short_length(b) && strncasecmp(a, b, (size_t)short_length(a)) == 0;
}

static char *
dup_short_name(const char *name, int (*change_case)(int))
{
  char *copy = format_text("%.*s", short_length(name), name);

  for (char *letter = copy; change_case && *letter; letter++)
    *letter = (char)change_case((unsigned char)*letter);
  return copy;
}

/* A plug-in's Python package is beside ONNX Runtime's. Returns NULL if there is none. */
static char *
find_plugin(const char *name, const char *library)
{
  static const char *const packages[] = {NULL, "onnxruntime_", "onnxruntime_ep_"};
  int folder_length = (int)(strrchr(library, '/') - library);
  char *word = dup_short_name(name, tolower), *path = NULL;

  for (size_t i = 0; i < COUNT_OF(packages) && !path && !strchr(word, '/'); i++) {
    path = packages[i]
               ? format_text("%.*s/../../%s%s/libonnxruntime_providers_%s.so", folder_length,
                             library, packages[i], word, word)
               : format_text("%.*s/libonnxruntime_providers_%s.so", folder_length, library, word);
    if (access(path, F_OK) != 0) {
      free(path);
      path = NULL;
    }
  }
  free(word);
  return path;
}

static bool
open_plugin(const char *name, const char *path)
{
  void **devices = NULL;
  size_t n_devices = 0;

  if (!ort.takes_plugins)
    return fail(QS_FAILURE_REFUSED, "%s is a plug-in, which needs ONNX Runtime 1.22", path);
  if (*path != '/')
    return fail(QS_FAILURE_REFUSED, "the path of a plug-in must be absolute, unlike %s", path);

  char *word = dup_short_name(name, toupper), *full_name = format_text("%s" NAME_SUFFIX, word);
  bool is_registered = ort_check(OrtRegisterProviderLibrary(ort.environment, full_name, path));
  free(full_name);
  free(word);
  if (!is_registered || !ort_check(OrtGetDevices(ort.environment, &devices, &n_devices)))
    return false;
  for (size_t i = 0; i < n_devices; i++)
    if (names_match(OrtDeviceProviderName(devices[i]), name)) {
      chosen.name = OrtDeviceProviderName(devices[i]);
      chosen.device = devices[i];
      return true;
    }
  return fail(QS_FAILURE_REFUSED, "%s has no device for %s on this machine", path, name);
}

static bool
open_by_name(const char *name, const char *library)
{
  char **names = NULL, listed[1024] = "";
  int n_names = 0;

  if (!ort_check(OrtGetAvailableProviders(&names, &n_names)))
    return false;
  for (int i = 0; i < n_names; i++) {
    size_t used = strlen(listed);
    if (names_match(names[i], name)) {
      chosen.name = names[i];
      return true;
    }
    snprintf(listed + used, sizeof listed - used, "%s%.*s", i ? ", " : "", short_length(names[i]),
             names[i]);
  }

  char *plugin = find_plugin(name, library);
  bool is_open = plugin ? open_plugin(name, plugin) : fail(QS_FAILURE_NO_PROVIDER, "%s", listed);
  free(plugin);
  return is_open;
}

bool
ort_provider_open(const Provider *provider, const char *library)
{
  const Texts *options = &provider->options;
  const char *plugin = NULL;

  if (!*provider->name)
    return true;
  if (names_match(provider->name, "CPU"))
    return options->count == 0 || fail(QS_FAILURE_REFUSED, "the CPU provider takes no options");

  chosen.keys = allocate(options->count, sizeof(char *));
  chosen.values = allocate(options->count, sizeof(char *));
  for (size_t i = 0; i + 1 < options->count; i += 2) {
    if (strcmp(options->texts[i], LIBRARY_KEY) == 0) {
      plugin = options->texts[i + 1];
    } else {
      chosen.keys[chosen.n_options] = options->texts[i];
      chosen.values[chosen.n_options++] = options->texts[i + 1];
    }
  }
  return plugin ? open_plugin(provider->name, plugin) : open_by_name(provider->name, library);
}

bool
ort_provider_is_chosen(void)
{
  return chosen.name != NULL;
}

static bool
add_special(void *session_options, size_t row)
{
  void *options = NULL;
  bool is_added =
      ort_check(ORT_CALL(special[row].create, void **)(&options)) &&
      ort_check(ORT_CALL(special[row].update, void *, char **, char **,
                         size_t)(options, chosen.keys, chosen.values, chosen.n_options)) &&
      ort_check(ORT_CALL(special[row].append, void *, void *)(session_options, options));

  if (options)
    ORT_RELEASE(special[row].release)(options);
  return is_added;
}

/* Older releases know only a short name, some of them in capitals. */
static bool
add_by_name(void *session_options)
{
  char *spellings[] = {format_text("%s", chosen.name), dup_short_name(chosen.name, NULL),
                       dup_short_name(chosen.name, toupper)};
  bool is_added = false, is_unknown = true;

  for (size_t i = 0; i < COUNT_OF(spellings); i++) {
    if (is_unknown) {
      OrtStatus *status = OrtAppendProvider(session_options, spellings[i], chosen.keys,
                                            chosen.values, chosen.n_options);
      is_unknown = status && strcasestr(OrtGetErrorMessage(status), "unknown provider");
      is_added = ort_check(status);
    }
    free(spellings[i]);
  }
  return is_added;
}

bool
ort_provider_add(void *session_options)
{
  if (!chosen.name)
    return true;
  if (chosen.device)
    return ort_check(OrtAppendDevices(session_options, ort.environment, &chosen.device, 1,
                                      chosen.keys, chosen.values, chosen.n_options));
  for (size_t i = 0; i < COUNT_OF(special); i++)
    if (names_match(special[i].name, chosen.name))
      return add_special(session_options, i);
  return add_by_name(session_options);
}
