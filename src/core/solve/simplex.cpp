#include "core/solve/simplex.h"

#include <algorithm>

namespace ledger::solve {
namespace {

constexpr double kRoundingError = 1e-10;

}  // namespace

Simplex::Simplex(size_t rows) : rows_(rows) {
    for (size_t row = 0; row <= rows; ++row) {
        inverse_[row][row] = -1;
        inverse_[row][rows] = 1;
    }
    basis_[rows] = Variable::kArtificial;
    find_prices();
}

uint32_t Simplex::enter(const Offer& column) {
    Vector entering{};
    std::copy_n(column.amounts.begin(), rows_, entering.begin());
    entering[rows_] = 1;
    const uint32_t place = pivot(entering, Variable::kColumn, column.cost);
    // A negative price means that a surplus in that row lowers the objective.
    for (size_t tries = 0; tries < 4 * rows_; ++tries) {
        const auto lowest = std::min_element(prices_.begin(), prices_.begin() + rows_);
        Vector surplus{};
        surplus[lowest - prices_.begin()] = -1;
        if (*lowest > -kRoundingError || pivot(surplus, Variable::kSurplus, 0) == kNoColumn) break;
    }
    return place;
}

uint32_t Simplex::pivot(const Vector& column, Variable variable, double cost) {
    Vector change{};
    uint32_t leaving = kNoColumn;
    const auto reach = [&](size_t place) { return inverse_[place][rows_] / change[place]; };
    for (uint32_t place = 0; place <= rows_; ++place) {
        for (size_t row = 0; row <= rows_; ++row)
            change[place] += inverse_[place][row] * column[row];
        if (change[place] < kRoundingError) continue;
        if (leaving == kNoColumn || reach(place) < reach(leaving)) leaving = place;
    }
    if (leaving == kNoColumn) return kNoColumn;
    for (double& entry : inverse_[leaving]) entry /= change[leaving];
    for (size_t place = 0; place <= rows_; ++place) {
        for (size_t row = 0; row <= rows_ && place != leaving; ++row)
            inverse_[place][row] -= change[place] * inverse_[leaving][row];
    }
    is_feasible_ |= basis_[leaving] == Variable::kArtificial;
    basis_[leaving] = variable;
    costs_[leaving] = cost;
    find_prices();
    return leaving;
}

void Simplex::find_prices() {
    prices_ = {};
    for (size_t place = 0; place <= rows_; ++place) {
        const bool is_artificial = basis_[place] == Variable::kArtificial;
        const double cost = is_feasible_ ? costs_[place] : static_cast<double>(is_artificial);
        for (size_t row = 0; row <= rows_; ++row) prices_[row] += cost * inverse_[place][row];
    }
}

}  // namespace ledger::solve
