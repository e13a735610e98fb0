/*
 * Optional helpers for writing a dtspump transform in C or C++. They supply the COM object, so that a
 * plugin is a function for each row:
 *
 *     static DTSTransformStatus Row(DTSKit *kit) {
 *         LONGLONG count;
 *         if (DTSGetInt(kit, 0, &count)) DTSSetFormat(kit, 0, "%lld boxes", (long long)count);
 *         return DTSTransformStat_OK;
 *     }
 *     DTS_KIT_PLUGIN("boxes", "Adds a unit", DTSClassFlag_RowIndependent, .row = Row)
 *
 * dtspump_kit_c.h has the rest of that for C. In C++, derive from dts::Transform, which is in
 * dtspump_kit_cpp.h. This file includes the right one.
 *
 * A helper that fails remembers it. A value that does not convert fails its row, and a wrong index or
 * parameter fails the task, whatever your function then returns.
 *
 * All of this is compiled into the plugin and uses only dtspump.h, so it is no part of the ABI. Like
 * that header, it needs C99 or C++11, and may be used in closed-source plugins.
 */
#ifndef DTSPUMP_KIT_H
#define DTSPUMP_KIT_H

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include "dtspump.h"

#ifdef __GNUC__
#define DTS_PRINTF(format, first) __attribute__((__format__(__printf__, format, first)))
#else
#define DTS_PRINTF(format, first)
#endif

/* Calls a slot that has arguments, and passes an interface id, in either language. */
#ifdef __cplusplus
#define DTS_INVOKE(object, slot, ...) (object)->slot(__VA_ARGS__)
#define DTS_IID(name) IID_##name
#else
#define DTS_INVOKE(object, slot, ...) (object)->lpVtbl->slot(object, __VA_ARGS__)
#define DTS_IID(name) (&IID_##name)
#endif

/* UTF-8 text that ends in a NUL, with its length in bytes. For NULL, data is null. */
typedef struct DTSText {
    const char *data;
    size_t length;
} DTSText;

typedef struct DTSKitBuffer {
    char *bytes;
    size_t size;
} DTSKitBuffer;

/* One instance of a transform. The first group of fields is the way down to dtspump.h. */
typedef struct DTSKit {
    void *state; /* in C, state_size bytes of your own, zero at first */
    const DTSTransformColumnInfo *source;
    const DTSTransformColumnInfo *destination;
    const DTSTransformPhaseInfo *phase; /* null outside a phase */
    IDTSDataConvert *convert;
    DTSTransformFlags flags;
    VARIANT parameters;
    IDTSHostServices *services;
    IDTSErrorRecords *errors;
    IDTSNamedValues *variables;
    IDTSDataPumpLookups *lookups;

    /* The helpers' own. */
    HRESULT task_result;
    BOOL row_failed;
    DTSKitBuffer scratch, formatted, *texts;
    ULONG text_count;
    IDTSDataConvert *kept_convert; /* for the stop, which may come with no converter */
    BOOL read_parameter_early;
    DTSKitBuffer saved;
    size_t saved_size;
    const BYTE *restored; /* what is left of the state that is being restored, of saved_size bytes */
} DTSKit;

/* ==== Failing, and the log ===================================================================== */

DTS_INLINE char *dts_kit_reserve(DTSKit *kit, DTSKitBuffer *buffer, size_t size) {
    if (size >= buffer->size) {
        char *grown = size < 0x7FFFFFF0 ? (char *)realloc(buffer->bytes, size * 2 + 64) : NULL;
        if (!grown) {
            kit->task_result = E_OUTOFMEMORY;
            return NULL;
        }
        buffer->bytes = grown;
        buffer->size = size * 2 + 64;
    }
    return buffer->bytes;
}

DTS_INLINE DTS_PRINTF(2, 0) DTSText dts_kit_format(DTSKit *kit, const char *format, va_list arguments) {
    DTSKitBuffer *buffer = &kit->formatted;
    DTSText text = {NULL, 0};
    va_list again;
    int length;
    va_copy(again, arguments);
    length = vsnprintf(buffer->bytes, buffer->size, format, arguments);
    if (length < 0) kit->task_result = E_INVALIDARG;
    else if ((size_t)length < buffer->size ||
             (dts_kit_reserve(kit, buffer, (size_t)length) && vsnprintf(buffer->bytes, buffer->size, format, again) >= 0))
        text.data = buffer->bytes, text.length = (size_t)length;
    va_end(again);
    return text;
}

DTS_INLINE DTS_PRINTF(2, 0) void dts_kit_record(DTSKit *kit, const char *format, va_list arguments) {
    DTSText text = dts_kit_format(kit, format, arguments);
    BSTR description = DTSAllocStringUtf8(text.data ? text.data : format);
    if (kit->errors) DTS_INVOKE(kit->errors, Add, E_FAIL, 0, description, NULL, NULL, 0);
    SysFreeString(description);
}

/* Sends the row in hand to the rejects, with a reason. Where there is no row, it fails the task. */
DTS_INLINE DTS_PRINTF(2, 3) DTSTransformStatus DTSFailRow(DTSKit *kit, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    /* After a value has failed to convert, a second complaint about it would hide the cause. */
    if (!kit->row_failed && SUCCEEDED(kit->task_result)) dts_kit_record(kit, format, arguments);
    va_end(arguments);
    kit->row_failed = TRUE;
    return DTSTransformStat_ExceptionRow;
}

/* Fails the task, with a reason, once your function has returned. */
DTS_INLINE DTS_PRINTF(2, 3) DTSTransformStatus DTSFailTask(DTSKit *kit, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (SUCCEEDED(kit->task_result)) dts_kit_record(kit, format, arguments);
    va_end(arguments);
    kit->task_result = E_FAIL;
    return DTSTransformStat_AbortPump;
}

/* Writes a line to the run's log. */
DTS_INLINE DTS_PRINTF(3, 4) void DTSLog(DTSKit *kit, DTSLogLevel level, const char *format, ...) {
    va_list arguments;
    DTSText text;
    BSTR line;
    va_start(arguments, format);
    text = dts_kit_format(kit, format, arguments);
    va_end(arguments);
    line = DTSAllocStringUtf8(text.data ? text.data : format);
    if (kit->services && line) DTS_INVOKE(kit->services, Log, level, line);
    SysFreeString(line);
}

/* Whether the run is a preview or a check, which must write no file and start no program. */
DTS_INLINE BOOL DTSIsPreview(DTSKit *kit) { return kit->services && DTS_CALL(kit->services, IsPreview) == S_OK; }

/* ==== Columns ================================================================================== */

/* Fails the task unless the package gives this many columns on each side. Call it at the start. */
DTS_INLINE BOOL DTSExpectColumns(DTSKit *kit, ULONG source, ULONG destination) {
    if (!kit->source || !kit->destination) {
        DTSFailTask(kit, "it has no columns to count here; check them at its start");
        return FALSE;
    }
    if (kit->source->cColumns == source && kit->destination->cColumns == destination) return TRUE;
    DTSFailTask(kit, "it takes %u source and %u destination columns", (unsigned)source, (unsigned)destination);
    kit->task_result = DB_E_SCHEMAVIOLATION;
    return FALSE;
}

DTS_INLINE ULONG dts_kit_index(DTSKit *kit, const DTSTransformColumnInfo *side, const char *kind, const char *name) {
    BSTR wide = DTSAllocStringUtf8(name);
    ULONG count = side && wide ? side->cColumns : 0, i = 0;
    while (i < count && dts_wcscmp(side->rgColumnData[i].pDBColumnInfo->pwszName, wide) != 0) i++;
    SysFreeString(wide);
    if (i < count) return i;
    DTSFailTask(kit, "there is no %s column `%s`", kind, name);
    kit->task_result = DB_E_SCHEMAVIOLATION;
    return 0;
}

/* The index of the column with exactly this name. Find it at the start, and keep it. */
DTS_INLINE ULONG DTSSourceIndex(DTSKit *kit, const char *name) { return dts_kit_index(kit, kit->source, "source", name); }
DTS_INLINE ULONG DTSDestinationIndex(DTSKit *kit, const char *name) {
    return dts_kit_index(kit, kit->destination, "destination", name);
}

#define DTS_KIT_CELL(type, column, part) ((type *)(void *)((column)->pvData + (column)->pDBBinding->part))

DTS_INLINE const DTSColumnData *dts_kit_cell(DTSKit *kit, const DTSTransformColumnInfo *side, const char *kind, ULONG index) {
    if (side && index < side->cColumns && side->rgColumnData[index].pvData) return &side->rgColumnData[index];
    if (side && index >= side->cColumns)
        DTSFailTask(kit, "there is no %s column at index %u: this transform has %u", kind, (unsigned)index, (unsigned)side->cColumns);
    else DTSFailTask(kit, "%s cells cannot be used in this phase", kind);
    return NULL;
}

/* A source cell, unless it is NULL. */
DTS_INLINE const DTSColumnData *dts_kit_filled(DTSKit *kit, ULONG index) {
    const DTSColumnData *cell = dts_kit_cell(kit, kit->source, "source", index);
    return cell && *DTS_KIT_CELL(DBSTATUS, cell, obStatus) != DBSTATUS_S_ISNULL ? cell : NULL;
}

/* The host has the converter's reason already. */
DTS_INLINE BOOL dts_kit_converted(DTSKit *kit, HRESULT result) {
    if (FAILED(result)) kit->row_failed = TRUE;
    return SUCCEEDED(result);
}

/* Adds the column's name to that reason. Gives FALSE. */
DTS_INLINE BOOL dts_kit_blame(DTSKit *kit, const DTSColumnData *cell) {
    BSTR start = DTSAllocStringUtf8("in source column ");
    LPCOLESTR name = cell->pDBColumnInfo->pwszName;
    BSTR whole = start ? SysAllocStringLen(NULL, SysStringLen(start) + (UINT)dts_wcslen(name)) : NULL;
    if (whole && kit->errors)
        DTS_INVOKE(kit->errors, Add, E_FAIL, 0, dts_wcscat(dts_wcscpy(whole, start), name), NULL, NULL, 0);
    SysFreeString(start), SysFreeString(whole);
    return FALSE;
}

DTS_INLINE HRESULT dts_kit_convert(DTSKit *kit, DBTYPE from, void *value, ULONG length, DBTYPE to, void *out, size_t size,
                                   ULONG *written) {
    DBSTATUS status = DBSTATUS_S_OK;
    return DTS_INVOKE(kit->convert, DataConvert, from, to, length, written, value, out, (ULONG)size, DBSTATUS_S_OK, &status,
                      0, 0, DBDATACONVERT_DEFAULT);
}

DTS_INLINE DTSText dts_kit_text(DTSKit *kit, DBTYPE from, void *value, ULONG length, DTSKitBuffer *buffer) {
    DTSText text = {NULL, 0};
    ULONG size = 0, written = 0;
    if (dts_kit_converted(kit, DTS_INVOKE(kit->convert, GetConversionSize, from, DBTYPE_STR, &length, &size, value)) &&
        dts_kit_reserve(kit, buffer, size) &&
        dts_kit_converted(kit, dts_kit_convert(kit, from, value, length, DBTYPE_STR, buffer->bytes, size + 1, &written)))
        text.data = buffer->bytes, text.length = written;
    return text;
}

/* ==== Reading source cells. An index is the column's place in the package's list, from 0. ====== */

DTS_INLINE BOOL DTSIsNull(DTSKit *kit, ULONG index) { return !dts_kit_filled(kit, index); }

/* A cell of any type as text, which lasts until your function returns. Text is not copied. */
DTS_INLINE DTSText DTSGetText(DTSKit *kit, ULONG index) {
    const DTSColumnData *cell = dts_kit_filled(kit, index);
    DTSText text = {NULL, 0};
    if (!cell) return text;
    if (cell->pDBBinding->wType != (DBTYPE_STR | DBTYPE_BYREF))
        return dts_kit_text(kit, cell->pDBBinding->wType, DTS_KIT_CELL(void, cell, obValue),
                            *DTS_KIT_CELL(ULONG, cell, obLength), &kit->texts[index]);
    text.data = *DTS_KIT_CELL(const char *, cell, obValue);
    text.length = *DTS_KIT_CELL(ULONG, cell, obLength);
    return text;
}

/* A cell as a type of fixed size, such as DBTYPE_DBDATE. FALSE if it is NULL, or fails its row. */
DTS_INLINE BOOL DTSGetValue(DTSKit *kit, ULONG index, DBTYPE type, void *value, size_t size) {
    const DTSColumnData *cell = dts_kit_filled(kit, index);
    ULONG written = 0;
    memset(value, 0, size);
    if (!cell) return FALSE;
    if (cell->pDBBinding->wType == type && *DTS_KIT_CELL(ULONG, cell, obLength) == size) {
        memcpy(value, DTS_KIT_CELL(void, cell, obValue), size);
        return TRUE;
    }
    return dts_kit_converted(kit, dts_kit_convert(kit, cell->pDBBinding->wType, DTS_KIT_CELL(void, cell, obValue),
                                                  *DTS_KIT_CELL(ULONG, cell, obLength), type, value, size, &written)) ||
           dts_kit_blame(kit, cell);
}

DTS_INLINE BOOL DTSGetInt(DTSKit *kit, ULONG index, LONGLONG *value) {
    return DTSGetValue(kit, index, DBTYPE_I8, value, sizeof *value);
}

DTS_INLINE BOOL DTSGetDouble(DTSKit *kit, ULONG index, double *value) {
    return DTSGetValue(kit, index, DBTYPE_R8, value, sizeof *value);
}

/* ==== Writing destination cells, which start NULL. Each value is copied. ======================= */

/* Converts a value of any type to the column's. A null pointer is NULL. FALSE if it fails the row. */
DTS_INLINE BOOL DTSSetValue(DTSKit *kit, ULONG index, DBTYPE type, const void *value, size_t length) {
    const DTSColumnData *cell = dts_kit_cell(kit, kit->destination, "destination", index);
    if (!cell) return FALSE;
    if (value && type == cell->pDBBinding->wType &&
        (type == DBTYPE_STR ? cell->pDBColumnInfo->ulColumnSize == ~0U && length < cell->pDBBinding->cbMaxLen
                            : (type == DBTYPE_I8 || type == DBTYPE_R8) && length == 8)) {
        memcpy(DTS_KIT_CELL(void, cell, obValue), value, length);
        *DTS_KIT_CELL(ULONG, cell, obLength) = (ULONG)length;
        *DTS_KIT_CELL(DBSTATUS, cell, obStatus) = DBSTATUS_S_OK;
        return TRUE;
    }
    if (length > 0x7FFFFFF0) {
        DTSFailRow(kit, "the value for destination column %u is longer than 2 GiB", (unsigned)index);
        return FALSE;
    }
    return dts_kit_converted(
        kit, DTS_INVOKE(kit->convert, ConvertToBinding, type, (ULONG)length, value ? DBSTATUS_S_OK : DBSTATUS_S_ISNULL,
                        (const BYTE *)value, cell->pDBBinding, cell->pvData, cell->pDBColumnInfo->dwFlags,
                        cell->pDBColumnInfo->ulColumnSize, kit->flags));
}

DTS_INLINE BOOL DTSSetText(DTSKit *kit, ULONG index, const char *text, size_t length) {
    return DTSSetValue(kit, index, DBTYPE_STR, text, length);
}

DTS_INLINE BOOL DTSSetInt(DTSKit *kit, ULONG index, LONGLONG value) {
    return DTSSetValue(kit, index, DBTYPE_I8, &value, sizeof value);
}

DTS_INLINE BOOL DTSSetDouble(DTSKit *kit, ULONG index, double value) {
    return DTSSetValue(kit, index, DBTYPE_R8, &value, sizeof value);
}

DTS_INLINE BOOL DTSSetNull(DTSKit *kit, ULONG index) { return DTSSetText(kit, index, NULL, 0); }

/* Sets a cell to text of any length that is made as by printf. */
DTS_INLINE DTS_PRINTF(3, 4) BOOL DTSSetFormat(DTSKit *kit, ULONG index, const char *format, ...) {
    va_list arguments;
    DTSText text;
    va_start(arguments, format);
    text = dts_kit_format(kit, format, arguments);
    va_end(arguments);
    return text.data && DTSSetText(kit, index, text.data, text.length);
}

/* Copies a source cell to a destination cell, of any two types. */
DTS_INLINE BOOL DTSCopy(DTSKit *kit, ULONG from, ULONG to) {
    const DTSColumnData *cell = dts_kit_filled(kit, from);
    if (!cell) return DTSSetNull(kit, to);
    return DTSSetValue(kit, to, cell->pDBBinding->wType, DTS_KIT_CELL(void, cell, obValue), *DTS_KIT_CELL(ULONG, cell, obLength));
}

/* Room for size bytes and a NUL, in which to build a value. Each call may move it, and keeps what it
 * holds. Null, with the task failed, if memory runs out. */
DTS_INLINE char *DTSScratch(DTSKit *kit, size_t size) { return dts_kit_reserve(kit, &kit->scratch, size); }

/* ==== State, for a resumed task ================================================================ */

DTS_INLINE BOOL dts_kit_misfit(DTSKit *kit) {
    DTSFailTask(kit, "the stopped run kept other values than this version of the plugin does");
    return FALSE;
}

/* In the keep function: puts a value in the checkpoint or, in a resumed task, gives it its bytes back.
 * It must hold no pointer. */
DTS_INLINE BOOL DTSKeep(DTSKit *kit, void *value, size_t size) {
    if (!size) return TRUE;
    if (kit->restored) {
        if (size > kit->saved_size) return dts_kit_misfit(kit);
        memcpy(value, kit->restored, size);
        kit->restored += size, kit->saved_size -= size;
        return TRUE;
    }
    if (!dts_kit_reserve(kit, &kit->saved, kit->saved_size + size)) return FALSE;
    memcpy(kit->saved.bytes + kit->saved_size, value, size);
    kit->saved_size += size;
    return TRUE;
}

/* ==== Parameters, from the start to the stop. One that the package leaves out gives the fallback. */

DTS_INLINE BOOL dts_kit_parameter(DTSKit *kit, const char *name, VARIANT *value) {
    void *face = NULL;
    IDTSNamedValues *table;
    BSTR wide;
    LONG index = -1;
    VariantInit(value);
    if (!kit->convert) {
        kit->read_parameter_early = TRUE;
        return FALSE;
    }
    if (V_VT(&kit->parameters) == VT_EMPTY) return FALSE;
    if (V_VT(&kit->parameters) == VT_DISPATCH)
        DTS_INVOKE(V_DISPATCH(&kit->parameters), QueryInterface, DTS_IID(IDTSNamedValues), &face);
    if (!face) {
        DTSFailTask(kit, "its parameters must be a table, as in { %s = ... }", name);
        return FALSE;
    }
    table = (IDTSNamedValues *)face;
    wide = DTSAllocStringUtf8(name);
    if (!wide) kit->task_result = E_OUTOFMEMORY;
    else if (DTS_INVOKE(table, Find, wide, &index, NULL) == S_OK) DTS_INVOKE(table, GetValue, index, value);
    SysFreeString(wide);
    DTS_CALL(table, Release);
    return V_VT(value) != VT_EMPTY;
}

DTS_INLINE void dts_kit_fixed_parameter(DTSKit *kit, const char *name, DBTYPE type, void *out, size_t size, const char *kind) {
    VARIANT value;
    ULONG written = 0;
    if (dts_kit_parameter(kit, name, &value) &&
        FAILED(dts_kit_convert(kit, DBTYPE_VARIANT, &value, sizeof value, type, out, size, &written)))
        DTSFailTask(kit, "parameter `%s` must be %s", name, kind);
    VariantClear(&value);
}

DTS_INLINE LONGLONG DTSIntParameter(DTSKit *kit, const char *name, LONGLONG fallback) {
    dts_kit_fixed_parameter(kit, name, DBTYPE_I8, &fallback, sizeof fallback, "a whole number");
    return fallback;
}

DTS_INLINE double DTSDoubleParameter(DTSKit *kit, const char *name, double fallback) {
    dts_kit_fixed_parameter(kit, name, DBTYPE_R8, &fallback, sizeof fallback, "a number");
    return fallback;
}

DTS_INLINE BOOL DTSBoolParameter(DTSKit *kit, const char *name, BOOL fallback) {
    VARIANT_BOOL value = fallback ? VARIANT_TRUE : VARIANT_FALSE;
    dts_kit_fixed_parameter(kit, name, DBTYPE_BOOL, &value, sizeof value, "true or false");
    return value != VARIANT_FALSE;
}

DTS_INLINE DTSKitBuffer *dts_kit_add_texts(DTSKit *kit, ULONG count) {
    DTSKitBuffer *all = (DTSKitBuffer *)realloc(kit->texts, (kit->text_count + count + 1) * sizeof *all);
    if (!all) {
        kit->task_result = E_OUTOFMEMORY;
        return NULL;
    }
    kit->texts = all;
    kit->text_count += count;
    return (DTSKitBuffer *)memset(all + kit->text_count - count, 0, count * sizeof *all);
}

/* The text lasts as long as the transform. */
DTS_INLINE const char *DTSTextParameter(DTSKit *kit, const char *name, const char *fallback) {
    VARIANT value;
    DTSKitBuffer *buffer = dts_kit_parameter(kit, name, &value) ? dts_kit_add_texts(kit, 1) : NULL;
    const char *text = buffer ? dts_kit_text(kit, DBTYPE_VARIANT, &value, sizeof value, buffer).data : NULL;
    if (buffer && !text) DTSFailTask(kit, "parameter `%s` must be text", name);
    VariantClear(&value);
    return text ? text : fallback;
}

/* ==== The bodies of the slots, for both languages. A plugin uses none of them by name. ========= */

DTS_INLINE HRESULT dts_kit_set_services(DTSKit *kit, IUnknown *services) {
    void *face = NULL;
    if (kit->services || !services) return S_OK;
    if (FAILED(DTS_INVOKE(services, QueryInterface, DTS_IID(IDTSHostServices), &face))) return S_OK;
    kit->services = (IDTSHostServices *)face;
    return kit->errors ? S_OK : DTS_INVOKE(kit->services, GetErrorRecords, &kit->errors);
}

DTS_INLINE HRESULT dts_kit_add_variable(DTSKit *kit, LPCOLESTR name, const VARIANT *value) {
    IDispatch *object = V_VT(value) == VT_DISPATCH ? V_DISPATCH(value) : NULL;
    void *face = NULL;
    if (!object) return S_OK;
    if (!kit->errors && dts_wcscmp(name, wzDTSErrorRecords) == 0) {
        DTS_INVOKE(object, QueryInterface, DTS_IID(IDTSErrorRecords), &face);
        kit->errors = (IDTSErrorRecords *)face;
    } else if (!kit->variables && dts_wcscmp(name, wzDTSGlobalVariables) == 0) {
        DTS_INVOKE(object, QueryInterface, DTS_IID(IDTSNamedValues), &face);
        kit->variables = (IDTSNamedValues *)face;
    } else if (!kit->lookups && dts_wcscmp(name, wzDTSLookups) == 0) {
        DTS_INVOKE(object, QueryInterface, DTS_IID(IDTSDataPumpLookups), &face);
        kit->lookups = (IDTSDataPumpLookups *)face;
    }
    return S_OK;
}

DTS_INLINE void dts_kit_enter(DTSKit *kit, const DTSTransformColumnInfo *source, const DTSTransformColumnInfo *destination,
                              IDTSDataConvert *convert, const DTSTransformPhaseInfo *phase) {
    kit->source = source, kit->destination = destination, kit->convert = convert, kit->phase = phase;
    kit->task_result = S_OK, kit->row_failed = FALSE;
}

DTS_INLINE BOOL dts_kit_enter_start(DTSKit *kit, const DTSTransformColumnInfo *source, const DTSTransformColumnInfo *destination,
                                    IDTSDataConvert *convert, DTSTransformFlags flags) {
    dts_kit_enter(kit, source, destination, convert, NULL);
    kit->flags = flags;
    if (!kit->kept_convert && convert) DTS_CALL(convert, AddRef), kit->kept_convert = convert;
    if (kit->read_parameter_early && V_VT(&kit->parameters) != VT_EMPTY) {
        DTSFailTask(kit, "it reads a parameter before it has been given any; do that in Start, not in its constructor");
        return FALSE;
    }
    return dts_kit_add_texts(kit, source->cColumns) != NULL;
}

DTS_INLINE void dts_kit_enter_stop(DTSKit *kit) { dts_kit_enter(kit, NULL, NULL, kit->kept_convert, NULL); }

/* Only the row phases have a row to fail. Any other call passes no status. */
DTS_INLINE HRESULT dts_kit_leave(DTSKit *kit, DTSTransformStatus *status) {
    DTSTransformPhaseEnum phase = kit->phase ? kit->phase->eCurrentPhase : DTSTransformPhase_Transform;
    kit->phase = NULL;
    if (FAILED(kit->task_result) || !kit->row_failed) return kit->task_result;
    if (!status || !(phase & (DTSTransformPhase_Transform | DTSTransformPhase_OnTransformFailure))) return E_FAIL;
    *status = DTSTransformStat_ExceptionRow;
    return S_OK;
}

/* restored is null when the state is to be saved. */
DTS_INLINE void dts_kit_enter_keep(DTSKit *kit, const BYTE *restored, ULONG size) {
    dts_kit_enter_stop(kit);
    kit->restored = restored, kit->saved_size = size;
}

DTS_INLINE HRESULT dts_kit_leave_save(DTSKit *kit, const BYTE **saved, ULONG *size) {
    *saved = (const BYTE *)kit->saved.bytes, *size = (ULONG)kit->saved_size;
    return dts_kit_leave(kit, NULL);
}

DTS_INLINE HRESULT dts_kit_leave_restore(DTSKit *kit) {
    if (kit->saved_size) dts_kit_misfit(kit);
    kit->restored = NULL;
    return dts_kit_leave(kit, NULL);
}

DTS_INLINE HRESULT dts_kit_parameter_names(const char *const *names, const char *const **out, ULONG *count) {
    static const char *const none[] = {NULL};
    if (!out || !count) return E_POINTER;
    *out = names ? names : none;
    for (*count = 0; (*out)[*count];) ++*count;
    return S_OK;
}

DTS_INLINE HRESULT dts_kit_version(const char *version, const char **out) {
    if (!out) return E_POINTER;
    *out = version;
    return version ? S_OK : E_NOTIMPL;
}

DTS_INLINE HRESULT dts_kit_server_info(DTSTransformPhaseEnum others, BSTR *help, DTSTransformPhaseEnum *phases) {
    if (help) *help = NULL;
    if (phases) *phases = DTSTransformPhase_Transform | others;
    return S_OK;
}

DTS_INLINE void dts_kit_free(DTSKit *kit) {
    while (kit->text_count) free(kit->texts[--kit->text_count].bytes);
    free(kit->texts), free(kit->scratch.bytes), free(kit->formatted.bytes), free(kit->saved.bytes);
    VariantClear(&kit->parameters);
    if (kit->kept_convert) DTS_CALL(kit->kept_convert, Release);
    if (kit->services) DTS_CALL(kit->services, Release);
    if (kit->errors) DTS_CALL(kit->errors, Release);
    if (kit->variables) DTS_CALL(kit->variables, Release);
    if (kit->lookups) DTS_CALL(kit->lookups, Release);
}

#ifdef __cplusplus
#include "dtspump_kit_cpp.h"
#else
#include "dtspump_kit_c.h"
#endif

#endif /* DTSPUMP_KIT_H */
