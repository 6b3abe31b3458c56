/* Libraries.lean declares these. */
#include <lean/lean.h>
#include <string.h>

/* Return the two arrays joined, and never to be freed. Lean's own `++` would read the count of each element of the
   first, and each lies on another page of the libraries' files. They have no counts if their array has none. */
lean_object *evalkit_join_for_good(lean_object *first, lean_object *second) {
  lean_mark_persistent(first);
  lean_mark_persistent(second);
  size_t before = lean_array_size(first), added = lean_array_size(second);
  lean_object *joined = lean_alloc_array(before + added, before + added);
  memcpy(lean_array_cptr(joined), lean_array_cptr(first), before * sizeof first);
  memcpy(lean_array_cptr(joined) + before, lean_array_cptr(second), added * sizeof first);
  joined->m_rc = 0;
  return joined;
}

/* Replace an element of an array that is never freed. */
lean_object *evalkit_set_in_place(lean_object *array, size_t index, lean_object *value) {
  lean_mark_persistent(value);
  lean_array_cptr(array)[index] = value;
  return lean_box(0);
}
