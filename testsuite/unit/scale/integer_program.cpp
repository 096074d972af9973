#include "unit/scale/integer_program.h"

#include <cmath>

namespace ledger::test {
namespace {

void limit_branches(glp_tree* tree, void* /*unused*/) {
    constexpr int kMostBranches = 1000;
    int branches = 0;
    glp_ios_tree_size(tree, nullptr, nullptr, &branches);
    if (branches > kMostBranches) glp_ios_terminate(tree);
}

}  // namespace

IntegerProgram::Variable IntegerProgram::add_variable(double most, double cost) {
    const Variable variable = glp_add_cols(problem_.get(), 1);
    glp_set_col_kind(problem_.get(), variable, GLP_IV);
    glp_set_col_bnds(problem_.get(), variable, GLP_DB, 0, most);
    glp_set_obj_coef(problem_.get(), variable, cost);
    return variable;
}

void IntegerProgram::add_row(const Sum& sum, int relation, double bound) {
    // GLPK's arrays begin at 1.
    std::vector<int> variables{0};
    std::vector<double> factors{0};
    for (const auto& [variable, factor] : sum) {
        variables.push_back(variable);
        factors.push_back(factor);
    }
    const int row = glp_add_rows(problem_.get(), 1);
    glp_set_row_bnds(problem_.get(), row, relation, bound, bound);
    glp_set_mat_row(problem_.get(), row, static_cast<int>(sum.size()), variables.data(),
                    factors.data());
}

IntegerProgram::Outcome IntegerProgram::solve() {
    glp_iocp settings;
    glp_init_iocp(&settings);
    settings.msg_lev = GLP_MSG_OFF;
    settings.presolve = GLP_ON;
    settings.br_tech = GLP_BR_FFV;
    settings.cb_func = limit_branches;
    const int error = glp_intopt(problem_.get(), &settings);
    if (error != 0) return error == GLP_ENOPFS ? Outcome::kInfeasible : Outcome::kUndecided;
    return glp_mip_status(problem_.get()) == GLP_OPT ? Outcome::kOptimal : Outcome::kInfeasible;
}

uint32_t IntegerProgram::value_of(Variable variable) const {
    return std::lround(glp_mip_col_val(problem_.get(), variable));
}

}  // namespace ledger::test
