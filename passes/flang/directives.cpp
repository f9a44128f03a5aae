// Rewrites the directives that Flang cannot parse, refuses though they are valid, or stops at. By now each is
// one line in lower case, which in fixed form has no spaces.
#include <flang/Parser/parsing.h>
#include <llvm/ADT/StringExtras.h>

#include "passes/flang/repairs.h"

namespace slipway::flang {
namespace {

namespace parser = Fortran::parser;
using llvm::StringRef;
using Pieces = llvm::SmallVector<StringRef>;

// Calls `visit` with the place of each character that no parentheses enclose.
void for_each_outer(StringRef text, llvm::function_ref<void(std::size_t)> visit) {
  for (std::size_t at = 0, depth = 0; at < text.size(); ++at) {
    depth -= text[at] == ')' && depth > 0 ? 1 : 0;
    if (depth == 0) visit(at);
    depth += text[at] == '(' ? 1 : 0;
  }
}

Pieces split_outer(StringRef text, char separator) {
  Pieces pieces;
  std::size_t start = 0;
  for_each_outer(text, [&](std::size_t at) {
    if (text[at] == separator) pieces.push_back(text.slice(std::exchange(start, at + 1), at).trim());
  });
  pieces.push_back(text.substr(start).trim());
  return pieces;
}

struct Clause {
  StringRef whole;
  StringRef arguments;

  [[nodiscard]] StringRef modifiers() const {
    const Pieces parts = split_outer(arguments, ':');
    return parts.size() > 1 ? parts.front() : "";
  }
  [[nodiscard]] Pieces items() const { return split_outer(split_outer(arguments, ':').back(), ','); }
};

// With an empty name, each pair of outermost parentheses.
llvm::SmallVector<Clause> clauses_in(StringRef text, StringRef name) {
  llvm::SmallVector<Clause> found;
  std::size_t open = 0;
  for_each_outer(text, [&](std::size_t at) {
    if (text[at] == '(') open = at;
    if (const StringRef before = text.take_front(open).rtrim(); text[at] == ')' && before.ends_with(name))
      found.push_back({text.slice(before.size() - name.size(), at + 1), text.slice(open + 1, at)});
  });
  return found;
}

bool has_stride(StringRef item) {
  return llvm::any_of(clauses_in(item, ""), [](const Clause& subscripts) {
    return llvm::any_of(split_outer(subscripts.arguments, ','), [](StringRef subscript) {
      const Pieces parts = split_outer(subscript, ':');
      return parts.size() == 3 && parts.back() != "1";
    });
  });
}

bool is_predefined_allocator(StringRef name) {
  return name.starts_with("omp_") && name.ends_with("_mem_alloc");
}

struct Refusal {
  StringRef directive;
  StringRef clause;
  const char* rewrite;
};
constexpr Refusal refusals[] = {
    {"atomic", "compare", "use `atomic update` with min or max, or a `critical` construct"},
    {"declarevariant", "", "choose the procedure with omp_is_initial_device()"},
    {"dispatch", "", "call the variant by its name"},
    {"metadirective", "", "choose the directive with the preprocessor"},
    {"beginmetadirective", "", "choose the directive with the preprocessor"},
    {"depobj", "", "name the variables in the `depend` clauses"},
    {"interop", "", "write this part in C"},
    {"scope", "", "declare private variables in a `block`, and reduce on the `parallel` construct"},
    {"scan", "", "compute the running values in a sequential loop"},
    {"", "iterator(", "put a `target enter data` or `target update` of one element in a loop"},
    {"", "in_reduction(", "update the variable in an `atomic` construct"},
    {"", "(conditional:", "reduce the last iteration that assigns with `max`, and then assign"},
    {"target", "ancestor:", "end the region, and run that code on the host"},
};

class Rewriter {
 public:
  explicit Rewriter(parser::Parsing& parsing)
      : parsing_(parsing),
        text_(parsing.cooked().AsCharBlock().begin(), parsing.cooked().AsCharBlock().size()) {}

  Notes run(unsigned version) {
    for (StringRef line : llvm::split(text_, '\n'))
      if (line_ = line = line.ltrim(); line.consume_front("!$omp")) read(line);
    // From 6.0 on `delete` is a modifier, with which Flang would copy the variable back.
    if (version >= 60 || notes_.has_workdistribute)
      for (const StringRef modifiers : deletions_) replace(modifiers.take_back(0), ",storage");
    if (!edits_.empty()) apply_edits();
    return std::move(notes_);
  }

 private:
  struct Edit {
    StringRef old_text;
    std::string new_text;
  };

  void read(StringRef directive) {
    directive_ = directive;
    squashed_ = directive.str();
    std::erase(squashed_, ' ');
    for (const Refusal& refusal : refusals)
      if (is(refusal.directive) && squashed_.contains(refusal.clause.str()) &&
          (!is("atomic") || !squashed_.contains('(')))
        return refuse(directive, "Flang 22 cannot compile this directive", refusal.rewrite);
    if (is("declaresimd") || is("assume") || is("endassume") || is("nothing")) return replace(line_, "");
    if (is("requires")) return read_requirements();
    has_seen_device_construct_ |= is("target") || is("declaretarget");
    notes_.has_workdistribute |= head().contains("workdistribute");
    if (is("targetupdate")) return name_sections();
    drop_hints();
    for (const Clause& reduction : clauses("reduction"))
      if (!is("declare") && reduction.modifiers() == "-") replace(reduction.modifiers(), "+");
    for (const Clause& map : clauses("map")) read_map(map);
    read_default_maps();
    for (const Clause& clause : clauses("firstprivate"))
      for (const StringRef item : clause.items()) notes_.firstprivates[line_number()].insert(item.str());
    // Only a c_ptr needs more than this, and only later is it known which those are.
    for (const Clause& clause : clauses("is_device_ptr")) {
      for (const StringRef item : clause.items()) notes_.device_pointers[line_number()].insert(item.str());
      replace(clause.whole, "has_device_addr(" + clause.arguments.str() + ")");
    }
    for (const Clause& clause : clauses("depend"))
      if (clause.modifiers().ends_with("inoutset")) replace(clause.modifiers(), "inout");
    if (head().contains("distribute") || (head().contains("loop") && !head().contains("taskloop")))
      note_lastprivates();
  }

  void read_map(const Clause& map) {
    for (const StringRef item : map.items())
      if (has_stride(item))
        refuse(item, "a map clause takes no stride", "map the whole range, and use `target update` for this");
    const Pieces modifiers = split_outer(map.modifiers(), ',');
    const auto has = [&](StringRef word) { return llvm::is_contained(modifiers, word); };
    if (has("delete") && llvm::none_of(Pieces{"from", "tofrom", "storage", "release", "alloc"}, has))
      deletions_.push_back(map.modifiers());
  }

  // These only allow what need not be done, or wait for less than the directive alone does.
  void drop_hints() {
    for (const StringRef name : {"order", "affinity"})
      for (const Clause& clause : clauses(name)) drop(clause);
    if (is("taskwait")) replace(directive_, " taskwait");
    if (head().contains("taskloopsimd")) {
      replace(directive_.substr(directive_.find("simd"), 4), "");
      for (const StringRef name : {"simdlen", "safelen", "aligned", "nontemporal"})
        for (const Clause& clause : clauses(name)) drop(clause);
    }
    // All the predefined allocators give memory that behaves alike.
    for (const Clause& clause : clauses("uses_allocators"))
      if (llvm::all_of(clause.items(), is_predefined_allocator))
        drop(clause);
      else
        refuse(clause.whole, "Flang 22 cannot compile this clause", "call omp_init_allocator in the region");
    for (const Clause& clause : clauses("allocate"))
      if (!is("allocat") && (clause.modifiers().empty() || is_predefined_allocator(clause.modifiers())))
        drop(clause);
  }

  // Flang refuses this after a device construct in any program unit of the file. Slipway meets the others
  // anyway.
  void read_requirements() {
    if (!has_seen_device_construct_ || squashed_.contains("reverse_offload") || squashed_.contains('('))
      return;
    notes_.requires_unified_memory |= squashed_.contains("unified_shared_memory");
    replace(line_, "");
  }

  void read_default_maps() {
    for (const Clause& clause : clauses("defaultmap"))
      if (const Pieces parts = split_outer(clause.arguments, ':'); parts.front() == "firstprivate") {
        if (parts.back() == "scalar")
          drop(clause);
        else
          refuse(clause.whole, "Flang 22 cannot compile this clause", "list the variables in `firstprivate`");
      }
  }

  // Flang loses a section's strides, but an associate name has a true descriptor.
  void name_sections() {
    std::vector<std::string> associations;
    for (const StringRef direction : {"to", "from"})
      for (const Clause& clause : clauses(direction))
        for (const StringRef item : clause.items()) {
          if (!item.contains(':')) continue;
          const std::string name = "slipway_section_" + std::to_string(notes_.sections.size());
          notes_.sections[name] = item;
          associations.push_back(name + "=>" + item.str());
          replace(item, name);
        }
    if (associations.empty()) return;
    replace(line_.take_front(0), "associate(" + llvm::join(associations, ",") + ")\n");
    replace(line_.take_back(0), "\nend associate");
  }

  void note_lastprivates() {
    for (const Clause& clause : clauses("lastprivate")) {
      Pieces items = clause.items();
      for (const StringRef item : items) notes_.lastprivates[line_number()].insert(item.str());
      llvm::erase_if(
          items, [&](StringRef item) { return notes_.firstprivates[line_number()].contains(item.str()); });
      if (items.empty())
        drop(clause);
      else
        replace(clause.whole, "private(" + llvm::join(items, ",") + ")");
    }
  }

  [[nodiscard]] bool is(StringRef start) const { return squashed_.starts_with(start); }
  [[nodiscard]] StringRef head() const { return StringRef(squashed_).split('(').first; }
  [[nodiscard]] llvm::SmallVector<Clause> clauses(StringRef name) const {
    return clauses_in(directive_, name);
  }
  void replace(StringRef old_text, std::string new_text) {
    edits_.push_back({old_text, std::move(new_text)});
  }

  void drop(const Clause& clause) {
    StringRef before = StringRef(line_.data(), clause.whole.data() - line_.data()).rtrim();
    before.consume_back(",");
    replace({before.end(), static_cast<std::size_t>(clause.whole.end() - before.end())}, " ");
  }

  [[nodiscard]] unsigned line_number() const {
    return parsing_.allCooked().GetSourcePositionRange(parser::CharBlock(line_.data()))->first.line;
  }

  [[nodiscard]] parser::Provenance origin_of(const char* letter) const {
    return parsing_.cooked().GetProvenanceRange(parser::CharBlock(letter))->start();
  }

  void refuse(StringRef text, const char* cause, const char* rewrite) {
    using namespace parser::literals;
    parsing_.messages().Say(parser::ProvenanceRange(origin_of(text.ltrim().data())), "%s; %s"_err_en_US,
                            cause, rewrite);
  }

  // New text takes the origin of the old, so that messages and kernels' names keep their lines.
  void apply_edits() {
    std::ranges::stable_sort(edits_, {}, [](const Edit& edit) { return edit.old_text.data(); });
    std::vector<std::pair<char, parser::Provenance>> letters;
    const char* next = text_.data();
    const auto keep_until = [&](const char* end) {
      for (; next < end; ++next) letters.emplace_back(*next, origin_of(next));
    };
    for (const auto& [old_text, new_text] : edits_) {
      keep_until(old_text.data());
      for (const char letter : new_text) letters.emplace_back(letter, origin_of(old_text.data()));
      next = old_text.end();
    }
    keep_until(text_.end());

    // Flang has no way to edit the source, or to take the old text out of its index, so that text stays.
    auto& source = const_cast<parser::CookedSource&>(parsing_.cooked());
    static std::list<parser::CookedSource> replaced;
    replaced.push_back(std::move(source));
    std::destroy_at(&source);
    std::construct_at(&source, parsing_.allCooked().allSources());
    for (const auto& [letter, origin] : letters) source.Put(letter, origin);
    source.Marshal(parsing_.allCooked());
  }

  parser::Parsing& parsing_;
  const StringRef text_;
  StringRef line_;
  StringRef directive_;
  std::string squashed_;
  bool has_seen_device_construct_ = false;
  Pieces deletions_;
  std::vector<Edit> edits_;
  Notes notes_;
};

}  // namespace

Notes rewrite_directives(parser::Parsing& parsing, unsigned version) {
  return Rewriter(parsing).run(version);
}

}  // namespace slipway::flang
