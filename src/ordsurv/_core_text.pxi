# Arrays of Python strings, which is how pandas 2 holds ratings, sectors and identifiers.

cdef extern from "Python.h":  # bare pointers: counting references would write to each label
    ctypedef struct Entry "PyObject"
    bint PyUnicode_CheckExact(Entry *)
    Py_hash_t PyObject_Hash(Entry *) except -1
    int PyUnicode_Compare(Entry *, Entry *)


cdef struct Recent:
    Entry *label
    int32_t code


cdef inline Entry *entry_at(Py_buffer *view, ptrdiff_t i) noexcept:
    return (<Entry **> (<char *> view.buf + i * view.strides[0]))[0]


def is_all_text(values):
    """Is every entry of this vector of objects a plain str, and so none a gap?"""
    cdef Py_buffer view
    cdef ptrdiff_t i
    require(values.dtype.kind == "O" and values.ndim == 1)
    PyObject_GetBuffer(values, &view, PyBUF_STRIDES)
    try:
        for i in range(view.shape[0]):
            if not PyUnicode_CheckExact(entry_at(&view, i)):
                return False
        return True
    finally:
        PyBuffer_Release(&view)


def number_texts(values):
    """Codes in the order of appearance, with -1 for None or NaN, and the labels; or None if an
    entry is anything else. A small table of recent labels spares most rows the dict."""
    cdef Py_buffer view
    cdef Recent[1024] recents
    cdef Recent *recent
    cdef Entry *entry
    cdef Entry *known
    cdef ptrdiff_t i, rows = len(values)
    cdef dict numbers = {}
    require(values.dtype.kind == "O" and values.ndim == 1)
    memset(recents, 0, sizeof(recents))
    codes = np.empty(rows, np.int32)
    cdef int32_t *to = <int32_t *> indices(codes, 0)
    PyObject_GetBuffer(values, &view, PyBUF_STRIDES)
    try:
        for i in range(rows):
            entry = entry_at(&view, i)
            if not PyUnicode_CheckExact(entry):
                gap = <object> entry
                if not (gap is None or (type(gap) is float and isnan(gap))):
                    return None
                to[i] = -1
                continue
            recent = &recents[PyObject_Hash(entry) & 1023]
            known = recent.label
            if known != entry and (not known or PyUnicode_Compare(known, entry)):
                recent[0] = Recent(entry, numbers.setdefault(<object> entry, len(numbers)))
            to[i] = recent.code
    finally:
        PyBuffer_Release(&view)
    return codes, list(numbers)
