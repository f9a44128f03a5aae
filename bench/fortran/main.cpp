// Times kernels.f90 on the problems of its C++ twins.
#include "bench/openmp/cases.h"

using TriadKernel = void(double*, double*, double*, int);
using GemvKernel = void(double*, double*, double*, int, int);

extern "C" {
TriadKernel assumed_triad, triad_teams_loop, triad_simd, triad_stated_grid, triad_concurrent,
    schedule_dynamic;
GemvKernel gemv_nested, gemv_call, gemv_simd, gemv_loop, gemv_in_place;
double assumed_dot(double*, double*, int);
float sum_float(float*, int);
void min_max_int(int*, int, int&, int&);
void three_reductions(double*, int, double&, double&, long&);
void reduce_array(int*, int, int*);
void atomic_histogram(int*, int, int*, int);
void stencil_collapse3(double*, double*, int);
double jacobi_residual(double*, double*, int);
void sparse_product(int*, int*, double*, double*, double*, int);
void transpose_plain(float*, float*, int);
void transpose_tiled(float*, float*, int);
void nbody(float*, float*, float*, float*, int);
void matmul_tiled(float*, float*, float*, int);
}

namespace bench {
namespace {

// Times kernel(members..., sizes...), and checks the problem.
template <auto... members>
auto timed(auto make_problem, auto kernel, auto... sizes) {
  return [=]() -> Outcome {
    auto problem = make_problem();
    return {time_with([&](auto*... arrays) { kernel(arrays..., problem.*sizes...); }, problem.*members...),
            problem.is_right()};
  };
}

template <class Problem, int... arguments>
Problem make() {
  return {arguments...};
}

template <int n>
auto triad(TriadKernel* kernel) {
  using Problem = Triad<double>;
  return timed<&Problem::a, &Problem::b, &Problem::c>(make<Problem, n>, kernel, &Problem::n);
}

template <int columns = 1024>
auto gemv(GemvKernel* kernel) {
  return timed<&Gemv::matrix, &Gemv::x, &Gemv::y>(make<Gemv, columns>, kernel, &Gemv::rows, &Gemv::columns);
}

auto transpose(decltype(transpose_plain)* kernel) {
  return timed<&Transpose::a, &Transpose::b>(make<Transpose>, kernel, &Transpose::m);
}

// Times a kernel that says whether its result is right.
Outcome checked(auto kernel, auto&... vectors) {
  bool is_right = true;
  return {time_with([&](auto*... arrays) { is_right &= kernel(arrays...); }, vectors...), is_right};
}

template <int n>
Outcome dot() {
  Dot problem{n};
  return checked([&](double* a, double* b) { return assumed_dot(a, b, n) == problem.expected; }, problem.a,
                 problem.b);
}

Outcome float_sum() {
  Statistics<float> problem;
  return checked([&](float* a) { return problem.is_near_sum(sum_float(a, problem.n)); }, problem.a);
}

Outcome extremes() {
  Statistics<int> problem;
  return checked(
      [&](int* a) {
        std::pair range{99, -1};
        min_max_int(a, problem.n, range.first, range.second);
        return range == std::pair{0, 15};
      },
      problem.a);
}

Outcome moments() {
  Statistics<double> problem;
  return checked(
      [&](double* a) {
        std::tuple<double, double, long> found;
        std::apply([&](auto&... each) { three_reductions(a, problem.n, each...); }, found);
        return found == std::tie(problem.sum, problem.squares, problem.large);
      },
      problem.a);
}

Outcome array_reduction() {
  Histogram problem(16);
  return checked(
      [&](int* keys) {
        std::vector<int> bins(problem.bins);
        reduce_array(keys, problem.n, bins.data());
        return bins == problem.expected;
      },
      problem.keys);
}

Outcome atomics() {
  Histogram problem(1 << 16);
  int rounds = 0;
  return {
      time_with(
          [&](int* keys, int* counts) { ++rounds, atomic_histogram(keys, problem.n, counts, problem.bins); },
          problem.keys, problem.counts),
      for_all(problem.bins, [&](int bin) { return problem.counts[bin] == rounds * problem.expected[bin]; })};
}

Outcome jacobi() {
  Jacobi problem;
  double residual = 0;
  return {time_with([&](double* a, double* b) { residual = jacobi_residual(a, b, problem.m); }, problem.a,
                    problem.b),
          problem.is_right(residual)};
}

Cases all_cases() {
  using Sparse = SparseProduct;
  using Product = MatrixProduct;
  return {
      {"launch_loop", triad<1024>(assumed_triad)},
      {"dot_10k", dot<10'000>},
      {"dot_1M", dot<1 << 20>},
      {"dot_128M", dot<1 << 27>},
      {"sum_float", float_sum},
      {"min_max_int", extremes},
      {"three_reductions", moments},
      {"reduce_array", array_reduction},
      {"triad_128M", triad<1 << 27>(assumed_triad)},
      {"triad_teams_loop", triad<1 << 25>(triad_teams_loop)},
      {"triad_simd", triad<1 << 25>(triad_simd)},
      {"triad_stated_grid", triad<1 << 25>(triad_stated_grid)},
      {"triad_concurrent", triad<1 << 25>(triad_concurrent)},
      {"stencil_collapse3", timed<&Stencil::a, &Stencil::b>(make<Stencil>, stencil_collapse3, &Stencil::m)},
      {"jacobi_residual", jacobi},
      {"sparse_product", timed<&Sparse::starts, &Sparse::columns, &Sparse::values, &Sparse::x, &Sparse::y>(
                             make<Sparse>, sparse_product, &Sparse::rows)},
      {"transpose_plain", transpose(transpose_plain)},
      {"nbody", timed<&Bodies::x, &Bodies::y, &Bodies::z, &Bodies::pull>(make<Bodies>, nbody, &Bodies::n)},
      {"atomic_histogram", atomics},
      {"schedule_dynamic", triad<1 << 22>(schedule_dynamic)},
      {"gemv_nested", gemv(gemv_nested)},
      {"gemv_short_rows", gemv<32>(gemv_nested)},
      {"gemv_few_rows", gemv<1 << 19>(gemv_nested)},
      {"gemv_call", gemv(gemv_call)},
      {"gemv_simd", gemv(gemv_simd)},
      {"gemv_loop", gemv(gemv_loop)},
      {"gemv_in_place", gemv(gemv_in_place)},
      {"transpose_tiled", transpose(transpose_tiled)},
      {"matmul_tiled",
       timed<&Product::a, &Product::b, &Product::c>(make<Product>, matmul_tiled, &Product::m)}};
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run(bench::all_cases(), argc, argv); }
