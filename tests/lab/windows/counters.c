/* A performance provider with a Process object. Wine has none, so this makes its node a healthy one.
   It obeys "Disable Performance Counters", as Windows does. LAB_COUNTERS stages other faults. */
#include <windows.h>
#include <string.h>
#include <tlhelp32.h>
#include <winperf.h>

enum { COUNTERS = 16, ID = 14 };
static const DWORD SIZES[COUNTERS] = {8, 8, 8, 8, 8, 4, 8, 8, 8, 8, 8, 4, 4, 8, 4, 4};

typedef struct { PERF_OBJECT_TYPE type; PERF_COUNTER_DEFINITION counters[COUNTERS]; } Object;
typedef struct { PERF_COUNTER_BLOCK header; ULONGLONG values[COUNTERS]; } Values;
typedef struct { PERF_INSTANCE_DEFINITION header; WCHAR name[4]; Values block; } Instance;

static BOOL staged(const char *fault) {
    char value[32] = "";
    GetEnvironmentVariableA("LAB_COUNTERS", value, sizeof value);
    return !strcmp(value, fault);
}

__declspec(dllexport) DWORD WINAPI Open(WCHAR *devices) {
    DWORD off = 0, size = sizeof off;
    RegGetValueA(HKEY_LOCAL_MACHINE, "SYSTEM\\CurrentControlSet\\Services\\PerfProc\\Performance",
                 "Disable Performance Counters", RRF_RT_DWORD, NULL, &off, &size);
    return off ? ERROR_SERVICE_DISABLED : ERROR_SUCCESS;
}

__declspec(dllexport) DWORD WINAPI Close(void) { return ERROR_SUCCESS; }

__declspec(dllexport) DWORD WINAPI Collect(WCHAR *query, void **data, DWORD *bytes, DWORD *objects) {
    char *reply = *data; /* wine 8.0 points past where the object belongs */
    while (memcmp(reply, L"PERF", 8)) reply--;
    Object *object = (Object *)(reply + ((PERF_DATA_BLOCK *)reply)->HeaderLength);
    Instance *first = (Instance *)(object + 1), *next = first;
    if (staged("hang")) Sleep(INFINITE);
    if (*bytes < 200000) return ERROR_MORE_DATA; /* so that the caller must ask again */

    *object = (Object){{.DefinitionLength = sizeof(Object), .HeaderLength = sizeof(PERF_OBJECT_TYPE),
                        .ObjectNameTitleIndex = 230, .NumCounters = COUNTERS}};
    for (int at = 0; at < COUNTERS; at++)
        object->counters[at] = (PERF_COUNTER_DEFINITION){
            .ByteLength = sizeof(PERF_COUNTER_DEFINITION), .CounterSize = SIZES[at],
            .CounterOffset = offsetof(Values, values) + 8 * at};
    if (staged("size")) object->counters[0].CounterSize = 0;

    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    PROCESSENTRY32 process = {sizeof process};
    for (BOOL more = Process32First(snapshot, &process); more; more = Process32Next(snapshot, &process)) {
        BOOL is_own = process.th32ProcessID == GetCurrentProcessId();
        if (staged(is_own ? "own" : "parent")) continue;
        *next++ = (Instance){{.ByteLength = offsetof(Instance, block)}, L"any",
                             {{sizeof(Values)}, {[ID] = process.th32ProcessID}}};
    }
    CloseHandle(snapshot);

    object->type.NumInstances = next - first;
    *bytes = object->type.TotalByteLength = (char *)next - (char *)object;
    *data = next;
    *objects = 1;
    return ERROR_SUCCESS;
}
