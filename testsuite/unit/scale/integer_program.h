// Minimizes a linear cost over bounded integers, with GLPK.
#pragma once

#include <glpk.h>

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace ledger::test {

class IntegerProgram {
public:
    using Variable = int;
    // Each variable may appear once, with its factor.
    using Sum = std::vector<std::pair<Variable, double>>;
    enum class Outcome : uint8_t { kOptimal, kInfeasible, kUndecided };

    // Its least value is 0. The solver branches on earlier variables first.
    Variable add_variable(double most, double cost = 0);
    void at_most(const Sum& sum, double bound) { add_row(sum, GLP_UP, bound); }
    void at_least(const Sum& sum, double bound) { add_row(sum, GLP_LO, bound); }
    void exactly(const Sum& sum, double value) { add_row(sum, GLP_FX, value); }

    // It gives up after a fixed number of branches, so that the outcome depends on no clock.
    Outcome solve();
    uint32_t value_of(Variable variable) const;

private:
    void add_row(const Sum& sum, int relation, double bound);

    std::unique_ptr<glp_prob, void (*)(glp_prob*)> problem_{glp_create_prob(), glp_delete_prob};
};

}  // namespace ledger::test
