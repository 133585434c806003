/* What is known of the times of a runtime's steps. */
#pragma once

#include "core/graph/graph.h"

/* What a step is charged for. */
typedef enum {
  QS_CHARGE_KERNEL,
  /* The changes of layout that a runtime adds to a convolution. */
  QS_CHARGE_LAYOUT_BEFORE,
  QS_CHARGE_LAYOUT_AFTER,
  QS_N_CHARGES,
} QsCharge;

typedef struct {
  char *key;    /* (nullable): NULL if the step has no such charge */
  char *family; /* (nullable): of the items whose times go with their @size */
  double size;
} QsPriceItem;

/* Fills in an item for each charge. */
void qs_list_price_items(const QsNode *step, QsPriceItem *items);
void qs_price_item_clear(QsPriceItem *item);

typedef struct QsPriceList QsPriceList;

/* Returns: (transfer full) */
QsPriceList *qs_price_list_new(void);
void qs_price_list_free(QsPriceList *list);

/* In ms, as measured or by its family; NAN if it has to be measured. */
double qs_price_list_get(QsPriceList *list, const QsPriceItem *item);
/* Of several measurements the least counts, until the list is closed. */
void qs_price_list_enter(QsPriceList *list, const QsPriceItem *item, double ms);
/* Fixes the prices so far, so that sums from before and after compare. */
void qs_price_list_close(QsPriceList *list);
