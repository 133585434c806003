/* An aligned table. Its last column is shortened where the terminal is too narrow. */
#pragma once

#include <glib.h>

typedef struct QsTable QsTable;

/* @alignments: an 'l' or 'r' for each column; as many titles follow. Returns: (transfer full) */
QsTable *qs_table_new(const char *alignments, ...);
void qs_table_free(QsTable *table);

/* Adds the next cell, row by row. */
void qs_table_add(QsTable *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
void qs_table_add_sqnr(QsTable *table, double sqnr_db);
void qs_table_print(const QsTable *table);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsTable, qs_table_free)
