/* The bytes are the size of a trie, that trie as a double array of 32-bit units, and the
 * replacements, each ended by a zero. */
#include "core/samples/text/parts.h"

/* `tokenizers` looks up a character with its marks as one only below this many bytes. */
#define MAX_CLUSTER_BYTES 6

struct QsCharsmap {
  guint32 *units;
  gsize n_units;
  char *replacements;
  gsize n_bytes;
};

QsCharsmap *
qs_charsmap_new(const char *base64)
{
  gsize length = 0;
  g_autofree guchar *bytes = *base64 ? g_base64_decode(base64, &length) : NULL;
  guint32 size;

  if (length < sizeof size)
    return NULL;
  memcpy(&size, bytes, sizeof size);
  size = GUINT32_FROM_LE(size);
  length -= sizeof size;
  if (size > length || size < sizeof(guint32))
    return NULL;

  QsCharsmap map = {g_memdup2(bytes + sizeof size, size), size / sizeof(guint32),
                    g_malloc0(length - size + 1), length - size};
  memcpy(map.replacements, bytes + sizeof size + size, map.n_bytes);
  return g_memdup2(&map, sizeof map);
}

void
qs_charsmap_free(QsCharsmap *map)
{
  g_free(map->units);
  g_free(map->replacements);
  g_free(map);
}

static guint32
get_unit(const QsCharsmap *map, guint32 index)
{
  return index < map->n_units ? GUINT32_FROM_LE(map->units[index]) : 0;
}

static guint32
get_offset(guint32 unit)
{
  return unit >> 10 << (unit & 1 << 9 ? 8 : 0);
}

/* Returns: (nullable): what replaces the shortest key that starts the bytes */
static const char *
look_up(const QsCharsmap *map, const char *start, const char *end)
{
  guint32 index = get_offset(get_unit(map, 0));

  for (; start < end; start++) {
    guint32 unit = get_unit(map, index ^= (guchar)*start);
    if ((unit & (1u << 31 | 0xff)) != (guchar)*start)
      return NULL;
    index ^= get_offset(unit);
    if (unit & 1 << 8) {
      guint32 place = get_unit(map, index) & G_MAXINT32;
      return place < map->n_bytes && g_utf8_validate(map->replacements + place, -1, NULL)
                 ? map->replacements + place
                 : NULL;
    }
  }
  return NULL;
}

static gboolean
extends_cluster(gunichar c)
{
  return g_unichar_ismark(c) || c == 0x200c || c == 0x200d || c == 0xe33 || c == 0xeb3 ||
         c == 0xff9e || c == 0xff9f || (c >= 0x1f3fb && c <= 0x1f3ff) ||
         (c >= 0xe0020 && c <= 0xe007f);
}

/* Unicode's other ways to form a cluster make it too long to matter here. */
static const char *
find_cluster_end(const char *text)
{
  gunichar first = g_utf8_get_char(text);
  GUnicodeType type = g_unichar_type(first);
  const char *end = g_utf8_next_char(text);

  if (first == '\r' && *end == '\n')
    return end + 1;
  if (!extends_cluster(first) &&
      (type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT || type == G_UNICODE_LINE_SEPARATOR ||
       type == G_UNICODE_PARAGRAPH_SEPARATOR))
    return end;
  while (extends_cluster(g_utf8_get_char(end)))
    end = g_utf8_next_char(end);
  return end;
}

void
qs_charsmap_apply(const QsCharsmap *map, const char *text, GString *result)
{
  for (const char *cluster_end = text; *text && result->len <= QS_MAX_TOKENIZED_BYTES;) {
    const char *replacement = NULL, *end = NULL;

    if (text == cluster_end) {
      end = cluster_end = find_cluster_end(text);
      replacement = end - text < MAX_CLUSTER_BYTES ? look_up(map, text, end) : NULL;
    }
    if (!replacement)
      replacement = look_up(map, text, end = g_utf8_next_char(text));
    g_string_append_len(result, replacement ? replacement : text, replacement ? -1 : end - text);
    text = end;
  }
}
