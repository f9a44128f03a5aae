// A Python extension module whose kernel works on a PyTorch tensor in place.
//
//   slipway-cc -std=c23 -O3 -fPIC -shared $(python3-config --includes) kernels.c -o kernels.abi3.so
//   python3 scale.py
#define Py_LIMITED_API 0x030b0000
#include <Python.h>
#include <omp.h>

// scale(address, count, factor, device) multiplies floats on that device, and returns their new sum.
static PyObject* scale(PyObject* module, PyObject* arguments) {
  (void)module;
  unsigned long long address = 0;
  long count = 0;
  float factor = 0;
  int device = 0;
  if (!PyArg_ParseTuple(arguments, "Klfi", &address, &count, &factor, &device)) return nullptr;
  if (device < 0 || device >= omp_get_num_devices())
    return PyErr_Format(PyExc_ValueError, "there is no device %d; `slipway info` says why", device);

  float* values = (float*)address;
  double sum = 0;
  PyThreadState* thread = PyEval_SaveThread();
#pragma omp target teams distribute parallel for is_device_ptr(values) device(device) reduction(+ : sum)
  for (long i = 0; i < count; ++i) sum += values[i] *= factor;
  PyEval_RestoreThread(thread);
  return PyFloat_FromDouble(sum);
}

PyMODINIT_FUNC PyInit_kernels(void) {  // NOLINT(*-identifier-naming)
  static PyMethodDef methods[] = {{"scale", scale, METH_VARARGS, nullptr}, {nullptr, nullptr, 0, nullptr}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "kernels", .m_methods = methods};
  return PyModule_Create(&definition);
}
