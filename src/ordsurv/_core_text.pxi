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
    entry is anything else. Two small tables of recent labels spare most rows the dict: one by
    address, since rows often share a few strings, and one by content."""
    cdef Py_buffer view
    cdef Recent[1024] by_address, by_content
    cdef Recent *same
    cdef Recent *equal
    cdef Entry *entry
    cdef ptrdiff_t i, rows = len(values)
    cdef dict numbers = {}
    require(values.dtype.kind == "O" and values.ndim == 1)
    memset(by_address, 0, sizeof(by_address))
    memset(by_content, 0, sizeof(by_content))
    codes = np.empty(rows, np.int32)
    cdef int32_t *to = <int32_t *> indices(codes, 0)
    PyObject_GetBuffer(values, &view, PyBUF_STRIDES)
    try:
        for i in range(rows):
            entry = entry_at(&view, i)
            same = &by_address[<uint64_t> <size_t> entry * 0x9E3779B97F4A7C15ULL >> 54]
            if same.label == entry:
                pass
            elif PyUnicode_CheckExact(entry):
                equal = &by_content[PyObject_Hash(entry) & 1023]
                if not equal.label or PyUnicode_Compare(equal.label, entry):
                    equal[0] = Recent(entry, numbers.setdefault(<object> entry, len(numbers)))
                same[0] = Recent(entry, equal.code)
            elif <object> entry is None or (type(<object> entry) is float and isnan(<object> entry)):
                same[0] = Recent(entry, -1)
            else:
                return None
            to[i] = same.code
    finally:
        PyBuffer_Release(&view)
    return codes, list(numbers)
