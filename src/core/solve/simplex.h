// The revised simplex method for one small linear program: find the cheapest weighted mean of
// some columns that is at least zero in every row. The caller makes columns as they are needed.
#pragma once

#include "core/solve/problem.h"

namespace ledger::solve {

class Simplex {
public:
    static constexpr uint32_t kNoColumn = UINT32_MAX;

    // It starts from an artificial column that meets every row, and first seeks only to be rid of
    // that. Costs count from then on.
    explicit Simplex(size_t rows);

    bool is_feasible() const { return is_feasible_; }
    // The cost of the present mean, or the weight of the artificial column while it has any.
    double objective() const { return prices_[rows_]; }
    // What one more of a row is worth.
    double price(size_t row) const { return std::max(0.0, prices_[row]); }
    // Takes in a column that lowers the objective, and returns its place; or kNoColumn if rounding
    // errors leave it none. The column that had that place is dropped.
    uint32_t enter(const Offer& column);
    // The weight of the column in each place; 0 where there is none of the caller's.
    double weight(size_t place) const {
        return basis_[place] == Variable::kColumn ? inverse_[place][rows_] : 0;
    }

private:
    enum class Variable : uint8_t { kSurplus, kArtificial, kColumn };
    using Vector = std::array<double, kMaxRows + 1>;

    uint32_t pivot(const Vector& column, Variable variable, double cost);
    void find_prices();

    size_t rows_;  // the row after these makes the weights add up to 1
    std::array<Vector, kMaxRows + 1> inverse_{};
    std::array<Variable, kMaxRows + 1> basis_{};
    Vector costs_{};
    Vector prices_{};
    bool is_feasible_ = false;
};

}  // namespace ledger::solve
