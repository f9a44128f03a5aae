// Prints a test program of random loop nests. Each runs on the device and on the host, and the two must
// agree.
//
//   generate_loops SEED COUNT
#include <cstdio>
#include <format>
#include <random>
#include <string>
#include <vector>

namespace {

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::string nest(int number) {
    const int depth = between(1, 3);
    const Shape shape = pick<Shape>({{"teams distribute parallel for", true},
                                     {"teams distribute parallel for", true},
                                     {"teams distribute parallel for simd", true},
                                     {"teams distribute", false},
                                     {"teams distribute simd", false},
                                     {"teams loop", false}});
    const bool has_inner_region = shape.directive == "teams distribute" && chance();
    std::string bounds;
    std::string loops;
    std::string key = "0UL";
    for (int level = 0; level < depth; ++level) {
      loops += loop(level, depth, bounds);
      key = std::format("({}) * 1009 + static_cast<unsigned long>(i{})", key, level);
    }

    std::string clauses = std::format("collapse({}) map(marks[:256])", depth) + grid_clauses(shape);
    std::string body = std::format("const unsigned long key = {};\n", key);
    if (has_inner_region)
      body += std::format(
          "long part = key % 5;\n#pragma omp parallel for reduction(+ : part) {}\nfor (int j = 0; j < {}; "
          "++j) part += j * (key % 3);\n",
          schedule(), between(1, 70));
    else
      body += "const long part = key % 5;\n";
    // A loop construct may not hold an atomic, so it always reduces.
    const bool is_loop = shape.directive == "teams loop";
    if (!is_loop) body += "#pragma omp atomic\nmarks[key % 256] += key + part;\n";
    if (is_loop || chance()) clauses += " reduction(+ : sum)", body += "sum += key % 1000 + part;\n";
    if (chance())
      clauses += " reduction(max : most)",
          body += "if (static_cast<float>(key % 4093) > most) most = static_cast<float>(key % 4093);\n";
    if (!is_loop && chance()) clauses += " lastprivate(last) map(last)", body += "last = key;\n";

    return std::format(
        "Results nest{0}(bool on_device) {{\n{1}Results r{{}};\nunsigned long* marks = r.marks;\nunsigned "
        "long sum = 7, last = 0;\nfloat most = -1;\n"
        "if (on_device) {{\n#pragma omp target {2} {3}\n{4}{{\n{5}}}\n}} else {{\n{4}{{\n{6}}}\n}}\n"
        "r.sum = sum, r.most = most, r.last = last;\nreturn r;\n}}\n\n",
        number, bounds, shape.directive, clauses, loops, body, without_pragmas(body));
  }

 private:
  struct Shape {
    std::string directive;
    bool has_threads;
  };

  int between(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }
  bool chance() { return between(0, 2) == 0; }
  template <class T = std::string>
  T pick(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }

  std::string loop(int level, int depth, std::string& bounds) {
    const std::string type = pick({"int", "int", "unsigned", "long", "unsigned long", "short"});
    const int trips = depth == 1 ? pick<int>({1, 31, 257, 3000, 9001}) : between(1, depth == 2 ? 110 : 25);
    const int step = pick<int>({1, 1, 2, 3});
    const int low = type.starts_with("unsigned") ? between(3, 9) : between(-20, 9);
    const bool is_hidden = !chance();
    bounds +=
        std::format("const {0} low{1} = {2}<{0}>({3}), high{1} = {2}<{0}>({4});\n", type, level,
                    is_hidden ? "opaque" : "static_cast", low, low + trips * step - between(0, step - 1));
    if (chance())
      return std::format("for ({0} i{1} = high{1}; i{1} > low{1}; i{1} -= {2})\n", type, level, step);
    return std::format("for ({0} i{1} = low{1}; i{1} {3} high{1}; i{1} += {2})\n", type, level, step,
                       pick({"<", "<="}));
  }

  // The defaults, stated, are among the choices.
  std::string schedule() {
    return pick({"", "", "", "schedule(static)", "schedule(static, 1)", "schedule(static, 5)",
                 "schedule(dynamic, 2)", "schedule(guided)"});
  }

  std::string grid_clauses(const Shape& shape) {
    std::string clauses;
    if (chance()) clauses += std::format(" num_teams({})", pick<int>({1, 3, 17}));
    if (chance()) clauses += std::format(" thread_limit({})", pick({"128", "33", "opaque(70)"}));
    if (shape.directive != "teams loop" && chance())
      clauses += pick({" dist_schedule(static)", " dist_schedule(static, 128)", " dist_schedule(static, 7)"});
    if (shape.has_threads && chance())
      clauses += std::format(" num_threads({})", pick({"128", "5", "opaque(32)"}));
    return shape.has_threads ? clauses + " " + schedule() : clauses;
  }

  static std::string without_pragmas(std::string text) {
    for (std::size_t start = 0; (start = text.find("#pragma")) != std::string::npos;)
      text.erase(start, text.find('\n', start) - start);
    return text;
  }

  std::mt19937 random_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return std::fputs("usage: generate_loops SEED COUNT\n", stderr), 2;
  Generator generator(std::stoul(argv[1]));
  std::string text =
      "//! gpus | | ok\n#include \"check.h\"\n\nstruct Results {\nunsigned long marks[256], sum, "
      "last;\ndouble most;\n};\n\n";
  std::string checks;
  for (int number = 0; number < std::stoi(argv[2]); ++number) {
    text += generator.nest(number);
    checks += std::format("CHECK(agrees(nest{}));\n", number);
  }
  text +=
      "bool agrees(Results (*nest)(bool)) {\nconst Results device = nest(true), host = nest(false);\nreturn "
      "memcmp(&device, &host, sizeof host) == 0;\n}\n\n";
  std::fputs(std::format("{}void nests() {{\n{}}}\n\nTEST_MAIN(CASE(nests))\n", text, checks).c_str(),
             stdout);
}
