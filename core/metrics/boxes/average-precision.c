#include "core/metrics/boxes/average-precision.h"

#include "core/metrics/boxes/overlap.h"

#include <math.h>

#define N_OVERLAPS 10
#define N_RECALLS 101

typedef struct {
  float score;
  guint category; /* in a class's list, the photo instead */
  /* A bit for each least overlap. */
  guint16 hits;
  guint16 in_crowd; /* neither right nor wrong */
} Detection;

struct QsMatches {
  GArray *detections; /* of Detection */
  GArray *objects;    /* of guint: their classes, without the crowds */
};

typedef struct {
  GArray *photos;     /* of guint: one for each object */
  GArray *detections; /* of Detection, the best first */
  float lowest_hit;
} Class;

/* A detection that is not simply wrong. */
typedef struct {
  guint16 hits, in_crowd;
  guint weight;
  gint64 rank; /* the weight of all up to and with it */
} Event;

typedef struct {
  double recall, precision;
} Point;

struct QsRanking {
  GPtrArray *classes; /* of Class */
  Event *events;      /* room for those of any class, as in @curve */
  Point *curve;
};

/* As NumPy's linspace() rounds them, which decides where a value lies right on a step. */
static double
step_of(int index, double first, double last, int count)
{
  volatile double offset = index * ((last - first) / (count - 1));
  return index == count - 1 ? last : offset + first;
}

typedef struct {
  guint place;
  double overlap;
} Neighbour;

/* It takes the free object that it overlaps most; failing that, a crowd excuses it.
 * @taken: for each of @truth, a bit for each least overlap */
static void
match(Detection *detection, const GArray *neighbours, const GArray *truth, guint16 *taken)
{
  for (int step = 0; neighbours->len > 0 && step < N_OVERLAPS; step++) {
    double least = step_of(step, 0.5, 0.95, N_OVERLAPS);
    const Neighbour *best = NULL;
    gboolean is_in_crowd = FALSE;
    for (guint i = 0; i < neighbours->len; i++) {
      const Neighbour *neighbour = &g_array_index(neighbours, Neighbour, i);
      if (g_array_index(truth, QsBox, neighbour->place).is_crowd)
        is_in_crowd |= neighbour->overlap >= least;
      else if (!(taken[neighbour->place] >> step & 1) &&
               neighbour->overlap >= (best ? best->overlap : least))
        best = neighbour;
    }
    if (best) {
      taken[best->place] |= 1 << step;
      detection->hits |= 1 << step;
    } else if (is_in_crowd) {
      detection->in_crowd |= 1 << step;
    }
  }
}

QsMatches *
qs_matches_new(const GArray *found, const GArray *truth)
{
  QsMatches matches = {g_array_sized_new(FALSE, FALSE, sizeof(Detection), found->len),
                       g_array_new(FALSE, FALSE, sizeof(guint))};
  g_autofree guint16 *taken = g_new0(guint16, truth->len + 1);
  g_autoptr(GArray) neighbours = g_array_new(FALSE, FALSE, sizeof(Neighbour));
  const QsBox *objects = (const QsBox *)truth->data;

  for (guint i = 0; i < truth->len; i++)
    g_array_append_vals(matches.objects, &objects[i].category, !objects[i].is_crowd);
  for (guint i = 0; i < found->len; i++) {
    const QsBox *box = &g_array_index(found, QsBox, i);
    Detection detection = {box->score, box->category};
    g_array_set_size(neighbours, 0);
    for (guint k = 0; k < truth->len; k++) {
      Neighbour neighbour = {
          k, objects[k].category == box->category ? qs_box_overlap(box, &objects[k]) : 0};
      if (neighbour.overlap >= 0.5)
        g_array_append_val(neighbours, neighbour);
    }
    match(&detection, neighbours, truth, taken);
    g_array_append_val(matches.detections, detection);
  }
  return g_memdup2(&matches, sizeof matches);
}

void
qs_matches_free(QsMatches *matches)
{
  g_array_unref(matches->detections);
  g_array_unref(matches->objects);
  g_free(matches);
}

guint
qs_matches_count_objects(const QsMatches *matches)
{
  return matches->objects->len;
}

static void
free_class(gpointer data)
{
  Class *class = data;

  g_array_unref(class->photos);
  g_array_unref(class->detections);
  g_free(class);
}

static void
add_objects(QsRanking *ranking, GHashTable *classes, const QsMatches *matches, guint photo)
{
  for (guint i = 0; i < matches->objects->len; i++) {
    gpointer key = GUINT_TO_POINTER(g_array_index(matches->objects, guint, i));
    Class *class = g_hash_table_lookup(classes, key);
    if (!class) {
      class = g_new(Class, 1);
      *class = (Class){g_array_new(FALSE, FALSE, sizeof(guint)),
                       g_array_new(FALSE, FALSE, sizeof(Detection)), INFINITY};
      g_hash_table_insert(classes, key, class);
      g_ptr_array_add(ranking->classes, class);
    }
    g_array_append_val(class->photos, photo);
  }
  for (guint i = 0; i < matches->detections->len; i++) {
    const Detection *detection = &g_array_index(matches->detections, Detection, i);
    Class *class = detection->hits
                       ? g_hash_table_lookup(classes, GUINT_TO_POINTER(detection->category))
                       : NULL;
    if (class)
      class->lowest_hit = MIN(class->lowest_hit, detection->score);
  }
}

/* What comes after a class's last hit changes nothing, and that is most. */
static void
add_detections(GHashTable *classes, const QsMatches *matches, guint photo)
{
  for (guint i = 0; i < matches->detections->len; i++) {
    Detection detection = g_array_index(matches->detections, Detection, i);
    Class *class = g_hash_table_lookup(classes, GUINT_TO_POINTER(detection.category));
    detection.category = photo;
    if (class && detection.score >= class->lowest_hit)
      g_array_append_val(class->detections, detection);
  }
}

static int
compare_scores(gconstpointer a, gconstpointer b)
{
  float first = ((const Detection *)a)->score, second = ((const Detection *)b)->score;
  return (first < second) - (first > second);
}

QsRanking *
qs_ranking_new(const QsMatches *const *photos, guint count)
{
  QsRanking *ranking = g_new(QsRanking, 1);
  g_autoptr(GHashTable) classes = g_hash_table_new(NULL, NULL);
  guint most = 1;

  ranking->classes = g_ptr_array_new_with_free_func(free_class);
  for (guint i = 0; i < count; i++)
    add_objects(ranking, classes, photos[i], i);
  for (guint i = 0; i < count; i++)
    add_detections(classes, photos[i], i);
  for (guint i = 0; i < ranking->classes->len; i++) {
    Class *class = ranking->classes->pdata[i];
    g_array_sort(class->detections, compare_scores);
    most = MAX(most, class->detections->len);
  }
  ranking->events = g_new(Event, most);
  ranking->curve = g_new(Point, most);
  return ranking;
}

void
qs_ranking_free(QsRanking *ranking)
{
  g_ptr_array_unref(ranking->classes);
  g_free(ranking->events);
  g_free(ranking->curve);
  g_free(ranking);
}

static guint
list_events(const Class *class, const guint *weights, Event *events)
{
  guint count = 0;
  gint64 rank = 0;

  for (guint i = 0; i < class->detections->len; i++) {
    const Detection *detection = &g_array_index(class->detections, Detection, i);
    guint weight = weights[detection->category];
    rank += weight;
    if ((detection->hits || detection->in_crowd) && weight > 0)
      events[count++] = (Event){detection->hits, detection->in_crowd, weight, rank};
  }
  return count;
}

/* How many of the 101 recalls are at most @recall. */
static int
count_recalls(double recall)
{
  int count = MIN((int)(recall * (N_RECALLS - 1)) + 2, N_RECALLS);

  while (step_of(count - 1, 0, 1, N_RECALLS) > recall)
    count--;
  return count;
}

/* Each recall gets the best precision at it or beyond. */
static double
average_precision(const Event *events, guint count, int step, gint64 n_objects, Point *curve)
{
  gint64 n_hits = 0, n_excused = 0;
  double best = 0, sum = 0;
  guint n_points = 0;

  for (const Event *event = events; event < events + count; event++) {
    n_excused += event->in_crowd >> step & 1 ? event->weight : 0;
    if (!(event->hits >> step & 1))
      continue;
    n_hits += event->weight;
    curve[n_points++] = (Point){(double)n_hits / (double)n_objects,
                                (double)n_hits / (double)(event->rank - n_excused)};
  }
  while (n_points-- > 0) {
    if (curve[n_points].precision <= best)
      continue;
    sum += (curve[n_points].precision - best) * count_recalls(curve[n_points].recall);
    best = curve[n_points].precision;
  }
  return sum / N_RECALLS;
}

double
qs_ranking_mean_precision(QsRanking *ranking, const guint *weights)
{
  double sum = 0;
  guint n_classes = 0;

  for (guint i = 0; i < ranking->classes->len; i++) {
    const Class *class = ranking->classes->pdata[i];
    gint64 n_objects = 0;
    for (guint k = 0; k < class->photos->len; k++)
      n_objects += weights[g_array_index(class->photos, guint, k)];
    if (n_objects == 0)
      continue;
    guint count = list_events(class, weights, ranking->events);
    for (int step = 0; step < N_OVERLAPS; step++)
      sum += average_precision(ranking->events, count, step, n_objects, ranking->curve);
    n_classes++;
  }
  return n_classes > 0 ? sum / N_OVERLAPS / n_classes : NAN;
}
