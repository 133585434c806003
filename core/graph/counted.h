/* Reference counting for the immutable objects that threads share. */
#pragma once

#include <glib.h>

/* Defines PREFIX_ref() and PREFIX_unref() for a @Type from g_atomic_rc_box_new0(). @clear frees
 * what the object owns. */
/* NOLINTBEGIN(bugprone-macro-parentheses): @Type is a type. */
#define QS_DEFINE_COUNTED(Type, prefix, clear)                                                     \
  Type *prefix##_ref(Type *self)                                                                   \
  {                                                                                                \
    return g_atomic_rc_box_acquire(self);                                                          \
  }                                                                                                \
  void prefix##_unref(Type *self)                                                                  \
  {                                                                                                \
    g_atomic_rc_box_release_full(self, (GDestroyNotify)clear);                                     \
  }
/* NOLINTEND(bugprone-macro-parentheses) */
