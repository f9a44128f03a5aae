// Valid programs for which Clang emits wrong code, unless Slipway's plugins repair it.
//! gpus | | ok
#include "check.h"

namespace {

constexpr int n = 70;

void scans() {
  int through[n], before[2][n], total = 0;
#pragma omp target map(total)
#pragma omp parallel for reduction(inscan, + : total)
  for (int i = 0; i < n; ++i) {
    total += i;
#pragma omp scan inclusive(total)
    through[i] = total;
  }
#pragma omp target teams distribute
  for (int row = 0; row < 2; ++row) {
    int sum = row;
#pragma omp simd reduction(inscan, + : sum)
    for (int i = 0; i < n; ++i) {
      before[row][i] = sum;
#pragma omp scan exclusive(sum)
      sum += i;
    }
  }
  CHECK(total == through[n - 1]);
  CHECK_EACH(i, n, through[i] == i * (i + 1) / 2 && before[1][i] == 1 + through[i] - i);
}

// An unlisted scalar is firstprivate to `target`, and shared by everything inside.
void scalars_are_shared_inside_target() {
  int next = 0, tickets[300], sum = 0, heard[6];
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 300; ++i) {
#pragma omp atomic capture
    tickets[i] = next++;
  }
  for (const int ticket : tickets) sum += ticket;
  CHECK(sum == 299 * 300 / 2 && next == 0);
#pragma omp target parallel num_threads(6)
  {
    if (omp_get_thread_num() == 5) next = 9;
#pragma omp barrier
    heard[omp_get_thread_num()] = next;
  }
  CHECK_EACH(i, 6, heard[i] == 9 && next == 0);
}

template <class Body>
void later(Body body) {
#pragma omp target nowait
  body();
}

// A firstprivate takes its value when the task is created, however late it runs.
void deferred_firstprivates() {
  struct {
    int words[8];
  } message{};
  int direct[10], captured[10];
  int* out = captured;
#pragma omp target data map(from : direct, captured)
  {
    for (int i = 0; i < 10; ++i) {
      message.words[3] = i;
#pragma omp target firstprivate(message) nowait
      direct[i] = message.words[3];
      later([=] { out[i] = i; });
    }
#pragma omp taskwait
  }
  CHECK_EACH(i, 10, direct[i] == i && captured[i] == i);
}

void nowait_with_false_argument() {
#if __clang_major__ >= 22  // Clang 19 cannot parse the argument.
  const bool goes_on = opaque(false);
  int marks[64]{}, seen[64]{};
#pragma omp target parallel num_threads(64) nowait(goes_on)
  {
#pragma omp for nowait(goes_on)
    for (int i = 0; i < 64; ++i) marks[i] = 1;
    seen[omp_get_thread_num()] = marks[63 - omp_get_thread_num()];
  }
  CHECK_EACH(i, 64, seen[i] == 1);
#endif
}

template <class Body>
void for_each(const Body& body) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; ++i) body(i);
}

struct Multiples {
  int factor = 3, values[n]{};

  void fill() {
    for_each([this](int i) { values[i] = factor * i; });
    const auto advance = [this](int i) { values[i] += factor; };
    for_each([=](int i) { advance(i); });
  }

  void copy_to(int* out) const {
#pragma omp target data map(from : out[ : n])
    for_each([*this, out](int i) { out[i] = values[i]; });
  }
};

void closures_that_hold_this() {
  Multiples multiples;
  multiples.fill();
  int copy[n];
  multiples.copy_to(copy);
  CHECK_EACH(i, n, multiples.values[i] == 3 * (i + 1) && copy[i] == 3 * (i + 1));
}

// A kernel's name holds its lambda's number, on which host and device must agree.
void lambda_numbering() {
  int values[n];
  int* out = values;
#pragma omp target data map(from : values)
  {
    for_each([=](int i) { out[i] = i; });
#pragma omp target
    {
      const auto negate = [](int& value) { value = -value; };
      for (int& value : values) negate(value);
    }
    for_each([=](int i) { out[i] *= 5; });
  }
  CHECK_EACH(i, n, values[i] == -5 * i);
}

void region_in_generic_lambda() {
#if __clang_major__ >= 22  // Clang 19 crashes on it.
  const auto square = [](auto value) {
#pragma omp target map(value)
    value *= value;
    return value;
  };
  CHECK(square(7) == 49);
#endif
}

void sections_known_at_run_time() {
  struct {
    int* line;
    int cells[4][6];
  } grid{};
  int line[24]{}, box[2][3][4]{};
  grid.line = line;
  const int two = opaque(2);
#pragma omp target data map(to : grid, grid.line[ : 24], box)
  {
#pragma omp target
    for (int i = 0; i < 24; ++i) grid.line[i] = grid.cells[i / 6][i % 6] = box[i / 12][i / 4 % 3][i % 4] = 1;
#pragma omp target update from(grid.cells[1 : 2 : 2][two], grid.line[1 : 12 : two]) nowait
#pragma omp target update from(box[0 : two][two : 1][0 : two : 3])
#pragma omp taskwait
  }
  CHECK_EACH(i, 24, grid.cells[i / 6][i % 6] == (i == 8 || i == 20) && line[i] == i % 2);
  CHECK_EACH(i, 24, box[i / 12][i / 4 % 3][i % 4] == (i % 12 == 8 || i % 12 == 11));
}

struct Span {
  int size;
  int* data;
};
#pragma omp declare mapper(Span span) map(span.size, span.data[ : span.size])

void strided_update_with_mapper() {
  int data[4][2]{};
  Span spans[4];
  for (int i = 0; i < 4; ++i) spans[i] = {2, data[i]};
#pragma omp target data map(to : spans[0 : 4])
  {
#pragma omp target
    for (int i = 0; i < 4; ++i) spans[i].data[1] = 1;
#pragma omp target update from(spans[1 : 2 : 2])
  }
  CHECK_EACH(i, 4, data[i][1] == i % 2);
}

int last_multiple(int factor, int limit) {
  int last = -1;
#pragma omp target map(last)
#pragma omp parallel for lastprivate(conditional : last)
  for (int i = 0; i < limit; ++i)
    if (i % factor == 0) last = i;
  return last;
}

// The second run ends earlier, so it loses if the first one's iteration is remembered.
void conditional_lastprivate() { CHECK(last_multiple(11, 200) == 198 && last_multiple(7, 40) == 35); }

// As std::max, whose header is slow to compile.
const int& larger(const int& a, const int& b) { return a < b ? b : a; }

void simd_reduction_through_references() {
  int values[n], highest[3];
  for (int i = 0; i < n; ++i) values[i] = i * 3 % n;
#pragma omp target teams distribute
  for (int row = 0; row < 3; ++row) {
    int top = 50 * row;
#pragma omp simd reduction(max : top)
    for (int j = 0; j < n; ++j) top = larger(top, values[j]);
    highest[row] = top;
  }
  CHECK(highest[0] == n - 1 && highest[1] == n - 1 && highest[2] == 100);
}

template <class T, int Count>
struct Tally {
  T counts[Count];

  void operator+=(const Tally& other) {
    for (int i = 0; i < Count; ++i) counts[i] += other.counts[i];
  }
};
using Bytes = Tally<unsigned char, 3>;
using Pair = Tally<int, 2>;
using Complex = Tally<_Complex float, 1>;
#pragma omp declare reduction(+ : Bytes, Pair, Complex : omp_out += omp_in) initializer(omp_priv = {})
// The built-in + would need libatomic on the host, as it would for a bare _Complex.
#pragma omp declare reduction(add:__int128 : omp_out += omp_in)

// None of these moves between lanes as one aligned integer.
void reductions_of_awkward_types() {
  _Float16 half = 0;
  Bytes bytes{};
#pragma omp target teams distribute parallel for reduction(+ : half, bytes)
  for (int i = 0; i < 150; ++i) {
    half += static_cast<_Float16>(0.5F);
    ++bytes.counts[i % 3];
  }
  CHECK(half == 75);
  CHECK_EACH(i, 3, bytes.counts[i] == 50);

  int count = 0;
  Pair pair{};
#pragma omp target teams distribute parallel for reduction(+ : count, pair)
  for (int i = 0; i < 300; ++i) {
    ++count;
    pair += {{1, -2}};
  }
  CHECK(count == 300 && pair.counts[0] == 300 && pair.counts[1] == -600);

  Complex complex{};
  __int128 wide = 0;
#pragma omp target teams distribute parallel for reduction(+ : complex) reduction(add : wide)
  for (int i = 0; i < 256; ++i) {
    __imag__ complex.counts[0] += 2;
    wide += 1L << 62;
  }
  CHECK(__real__ complex.counts[0] == 0 && __imag__ complex.counts[0] == 512 && wide >> 64 == 64);
}

struct [[gnu::packed]] Packed {
  unsigned halves[2];
};
#pragma omp declare reduction(+ : Packed : omp_out.halves[1] += omp_in.halves[1]) initializer(omp_priv = {})

// The team's record has padding that Clang's lacks.
void packed_reduction() {
  short before = 0;
  Packed packed{};
  signed char after = 0;
#pragma omp target teams num_teams(60) reduction(+ : before, packed, after)
  if (omp_get_team_num() == 0) {
    before = 1;
    packed.halves[1] = 2;
    after = 3;
  }
  CHECK(before == 1 && packed.halves[1] == 2 && after == 3);
}

void teams_loop_around_region() {
  int visits[n] = {};
#pragma omp target
#pragma omp teams loop
  for (int i = 0; i < n; ++i) {
#pragma omp parallel num_threads(2)
    __builtin_assume(i >= 0);
    ++visits[i];
  }
  CHECK_EACH(i, n, visits[i] == 1);
}

void count_in_bins(unsigned short* result, int count, unsigned seed) {
  unsigned short bins[3] = {};
#pragma omp simd reduction(+ : bins) simdlen(4)
  for (int i = 0; i < count; ++i) bins[(i * 2654435761U >> 16 ^ seed) % 3] += 1;
  *result = bins[0] + bins[1] + bins[2];
}

// The host's vectoriser is told the same untruth.
void simd_lanes_do_not_share_an_array() {
  unsigned short on_device = 0, on_host = 0;
  const int count = opaque(n);
#pragma omp target map(on_device)
  count_in_bins(&on_device, count, count);
  count_in_bins(&on_host, count, count);
  CHECK(on_device == n && on_host == n);
}

struct Wide {
  long parts[9];
};
[[gnu::noinline]] long ends_of(Wide wide) { return wide.parts[0] + wide.parts[8]; }

void mapped_struct_is_passed_by_value() {
  Wide wide{{1, 0, 0, 0, 0, 0, 0, 0, 20}};
  long sum = 0;
#pragma omp target map(sum)
  sum = ends_of(wide);
  CHECK(sum == 21);
}

void allocated_variables_are_private() {
  int seed = opaque(23);
  int own[4] = {};
#pragma omp target uses_allocators(omp_const_mem_alloc, omp_large_cap_mem_alloc) \
    allocate(omp_const_mem_alloc : seed) firstprivate(seed)
  {
    int mine = 0;
#pragma omp parallel num_threads(4) private(mine) allocate(omp_large_cap_mem_alloc : mine)
    {
      mine = seed + omp_get_thread_num();
#pragma omp barrier
      own[omp_get_thread_num()] = mine;
    }
  }
  CHECK(own[0] == 23 && own[3] == 26);
}

}  // namespace

TEST_MAIN(CASE(allocated_variables_are_private), CASE(simd_lanes_do_not_share_an_array),
          CASE(mapped_struct_is_passed_by_value), CASE(scans), CASE(scalars_are_shared_inside_target),
          CASE(deferred_firstprivates), CASE(nowait_with_false_argument), CASE(closures_that_hold_this),
          CASE(lambda_numbering), CASE(region_in_generic_lambda), CASE(sections_known_at_run_time),
          CASE(strided_update_with_mapper), CASE(conditional_lastprivate),
          CASE(simd_reduction_through_references), CASE(reductions_of_awkward_types), CASE(packed_reduction),
          CASE(teams_loop_around_region))
