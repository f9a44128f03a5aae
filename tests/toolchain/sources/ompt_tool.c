// An OMPT tool. It prints each target callback, in their EMI forms under -DEMI. Under -DTRACE it adds up the
// device's trace instead.
#include <omp-tools.h>
#include <stdio.h>
#include <stdlib.h>

static ompt_function_lookup_t device_lookup;
static ompt_device_t* traced;
static ompt_device_time_t start_time;
static long kernels, regions, bytes_copied;

#define DEVICE(name) ((name##_t)device_lookup(#name))

static void request(int, ompt_buffer_t** buffer, size_t* bytes) {
  *buffer = malloc(*bytes = 5 * sizeof(ompt_record_ompt_t) + 1);
}

static void check_times(ompt_device_time_t begin, ompt_device_time_t end) {
  if (begin < start_time || end <= begin || end > DEVICE(ompt_get_device_time)(traced)) abort();
}

static void complete(int, ompt_buffer_t* buffer, size_t bytes, ompt_buffer_cursor_t cursor, int is_owned) {
  for (bool more = bytes > 0; more;
       more = DEVICE(ompt_advance_buffer_cursor)(traced, buffer, bytes, cursor, &cursor)) {
    const ompt_record_ompt_t* record = DEVICE(ompt_get_record_ompt)(buffer, cursor);
    const ompt_record_target_data_op_t* data = &record->record.target_data_op;
    if (record->type == ompt_callback_target_submit) {
      check_times(record->time, record->record.target_kernel.end_time);
      kernels += record->record.target_kernel.granted_num_teams > 0;
    } else if (record->type == ompt_callback_target) {
      regions +=
          record->record.target.endpoint == ompt_scope_end && record->record.target.kind % 8 == ompt_target;
    } else if (data->optype == ompt_target_data_transfer_to_device ||
               data->optype == ompt_target_data_transfer_from_device) {
      check_times(record->time, data->end_time);
      bytes_copied += (long)data->bytes;
    }
  }
  if (is_owned) free(buffer);
}

static void start_trace(int, const char*, ompt_device_t* device, ompt_function_lookup_t lookup, const char*) {
  device_lookup = lookup;
  traced = device;
  start_time = DEVICE(ompt_get_device_time)(device);
  if (DEVICE(ompt_set_trace_ompt)(device, 1, 0) != ompt_set_always ||
      !DEVICE(ompt_start_trace)(device, request, complete))
    abort();
}

static void stop_trace(int) {
  DEVICE(ompt_stop_trace)(traced);
  printf("traced %ld kernels in %ld regions, %ld bytes\n", kernels, regions, bytes_copied);
}

static void on_initialize(int number, const char* type, ompt_device_t*, ompt_function_lookup_t, const char*) {
  printf("initialize %d %s\n", number, type);
}
static void on_finalize(int number) { printf("finalize %d\n", number); }
static void on_load(int number, const char*, int64_t, void*, size_t, void*, void*, uint64_t) {
  printf("load %d\n", number);
}
static void on_unload(int number, uint64_t) { printf("unload %d\n", number); }

static void on_target(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int, ompt_data_t*, ompt_id_t id,
                      const void* code) {
  if (id == 0 || code == NULL) abort();
  printf("%s %d\n", endpoint == ompt_scope_begin ? "begin" : "end", kind);
}
static void on_data(ompt_id_t, ompt_id_t, ompt_target_data_op_t kind, void*, int from, void*, int to,
                    size_t bytes, const void*) {
  if (from + to != 1) abort();
  printf("data %d %zu\n", kind, bytes);
}
static void on_submit(ompt_id_t, ompt_id_t, unsigned teams) { printf("submit %u\n", teams); }

// What the tool stores at the beginning must come back at the end.
static void on_target_emi(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device, ompt_data_t* task,
                          ompt_data_t*, ompt_data_t* target, const void* code) {
  if (endpoint == ompt_scope_begin) target->value = 77;
  on_target(kind, endpoint, device, task, target->value == 77, code);
}
static void on_data_emi(ompt_scope_endpoint_t endpoint, ompt_data_t*, ompt_data_t*, ompt_id_t* id,
                        ompt_target_data_op_t kind, void* source, int from, void* target, int to,
                        size_t bytes, const void* code) {
  if (endpoint == ompt_scope_begin) *id = 88;
  if (endpoint == ompt_scope_end && *id == 88) on_data(0, 0, kind, source, from, target, to, bytes, code);
}
static void on_submit_emi(ompt_scope_endpoint_t endpoint, ompt_data_t* target, ompt_id_t*, unsigned teams) {
  if (endpoint == ompt_scope_end && target->value == 77) on_submit(0, 0, teams);
}

static int initialize(ompt_function_lookup_t lookup, int, ompt_data_t*) {
#define SET(event, function) \
  ((ompt_set_callback_t)lookup("ompt_set_callback"))(ompt_callback_##event, (ompt_callback_t)(function))
#ifdef TRACE
  SET(device_initialize, start_trace);
  SET(device_finalize, stop_trace);
  return 1;
#endif
  SET(device_initialize, on_initialize);
  SET(device_finalize, on_finalize);
  SET(device_load, on_load);
  SET(device_unload, on_unload);
#ifdef EMI
  SET(target_emi, on_target_emi);
  SET(target_data_op_emi, on_data_emi);
  SET(target_submit_emi, on_submit_emi);
#else
  SET(target, on_target);
  SET(target_data_op, on_data);
  SET(target_submit, on_submit);
#endif
  return 1;
}

static void finalize(ompt_data_t*) {}

ompt_start_tool_result_t* ompt_start_tool(unsigned, const char*) {
  static ompt_start_tool_result_t result = {initialize, finalize, {}};
  return &result;
}
