// A section in `target update` need not be contiguous (OpenMP 5.2 section 3.2.5). Clang takes many such
// sections for contiguous ones, and describes the rest wrongly. So each becomes a call that hands the library
// its subscripts.
#include "passes/frontend/repairs.h"
#include "protocol/map_items.h"

namespace slipway::frontend {

using namespace clang;

namespace {

// Outermost first. Clang makes a section of every subscript that follows one.
SmallVector<ArraySectionExpr*> subscripts_of(Expr* item) {
  SmallVector<ArraySectionExpr*> subscripts;
  while (auto* section = dyn_cast<ArraySectionExpr>(item->IgnoreParenImpCasts())) {
    subscripts.insert(subscripts.begin(), section);
    item = section->getBase();
  }
  return subscripts;
}

// In the order of protocol::SectionAxis.
void add_axis(const Builder& build, ArraySectionExpr& subscript, QualType array,
              SmallVectorImpl<Expr*>& arguments) {
  const auto given = [&](Expr* value, std::int64_t otherwise) {
    return value != nullptr ? build.as_number(value) : build.number(otherwise);
  };
  const bool is_open = subscript.getLength() == nullptr && subscript.getColonLocFirst().isValid();
  const QualType element = array->isPointerType() ? array->getPointeeType()
                                                  : build.context.getAsArrayType(array)->getElementType();
  arguments.append({given(subscript.getLowerBound(), 0),
                    given(subscript.getLength(), is_open ? protocol::SectionAxis::to_the_end : 1),
                    given(subscript.getStride(), 1), build.size_of(element),
                    is_open ? build.size_of(array) : build.number(0)});
}

void describe(const Builder& build, MutableArrayRef<Component> components) {
  Expr* item = components.front().getAssociatedExpression();
  const auto subscripts = subscripts_of(item);
  if (subscripts.empty() || (subscripts.size() == 1 && subscripts.front()->getStride() == nullptr)) return;
  SmallVector<Expr*> arguments{build.as_number(subscripts.front()->getBase()),
                               build.number(std::ssize(subscripts))};
  for (ArraySectionExpr* subscript : subscripts) {
    const QualType array = ArraySectionExpr::getBaseOriginalType(subscript->getBase());
    if (subscript != subscripts.front() && array->isPointerType())
      return build.refuse(item->getExprLoc(),
                          "this section's rows are separate arrays, reached through pointers; update them "
                          "one by one in a loop, as in 'rows[i][0:n]'");
    add_axis(build, *subscript, array, arguments);
  }
  Expr* handle = build.call(protocol::section_function, build.context.LongTy, arguments, 2);
  std::ranges::fill(components, build.inert_base());
  components.front() = Component(build.object_at(handle, build.context.CharTy), nullptr, false);
}

template <class Clause>
void describe_all(const Builder& build, OMPTargetUpdateDirective& update) {
  for (const Clause* clause : update.getClausesOfKind<Clause>())
    for (const auto& list : clause->component_lists())
      describe(build, {const_cast<Component*>(std::get<1>(list).data()), std::get<1>(list).size()});
}

}  // namespace

void describe_sections(const Builder& build, OMPTargetUpdateDirective& update) {
  describe_all<OMPToClause>(build, update);
  describe_all<OMPFromClause>(build, update);
}

}  // namespace slipway::frontend
