// sledger check: compares this node with what the configuration says about it.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "conf/options.h"
#include "conf/text.h"
#include "health/receipts.h"
#include "sledger/check/finding.h"
#include "sledger/command.h"
#include "sledger/output/terminal.h"

namespace ledger::sledger {
namespace {

const conf::Node* node_on_this_host(const conf::ClusterConf& site, std::string& name) {
    std::array<char, 256> buffer{};
    gethostname(buffer.data(), buffer.size() - 1);
    const std::string full = buffer.data();
    name = full.substr(0, full.find('.'));
    for (const auto& host : {name, full, std::string("localhost")}) {
        const auto node = std::ranges::find(site.nodes, host, &conf::Node::hostname);
        if (node != site.nodes.end()) return &*node;
    }
    return site.find_node(name);
}

void check_ledger_conf(const std::string& slurm_conf, bool live, Findings& findings) {
    const conf::Document document = conf::read_document(options_path(slurm_conf));
    const auto options = options_from(document);
    if (const auto* error = std::get_if<conf::Error>(&options)) {
        findings.push_back({Severity::kError, "syntax", error->where, error->message});
        return;
    }
    const std::string& directory = std::get<Options>(options).receipt_dir;
    if (directory.empty() || !live) return;
    const health::ReceiptDirectory receipts(directory);
    if (receipts.problem().empty()) return;
    conf::Location where;
    for (const auto& line : document.lines) {
        if (const auto* pair = line.find("ReceiptDir")) where = pair->where;
    }
    findings.push_back({Severity::kWarning, "receipt-dir", where, receipts.problem()});
}

const char* name_of(Severity severity) {
    return severity == Severity::kError ? "error" : "warning";
}

void print_findings_text(const std::string& node, const Findings& findings) {
    if (findings.empty()) print_line(node + " agrees with its configuration.");
    for (const auto& [severity, code, where, message, fix] : findings) {
        print_line(
            where.text().append(": ").append(name_of(severity)).append(": ").append(message));
        for (const auto& line : fix) print_line("    " + line);
    }
}

void print_findings_json(const std::string& node, const Findings& findings) {
    std::vector<Json> list;
    for (const auto& [severity, code, where, message, fix] : findings) {
        list.push_back(Json::object({{"severity", name_of(severity)},
                                     {"code", code},
                                     {"file", where.file},
                                     {"line", where.line ? Json(where.line) : Json()},
                                     {"message", message},
                                     {"fix", fix}}));
    }
    print(Json::object({{"node", node}, {"findings", list}}));
}

class Check : public Command {
public:
    Usage usage() override {
        return {
            "check",
            "Compare this node's hardware and plugins with the configuration",
            {{"--node", "This node's name (default: $SLURMD_NODENAME, or by host name)", &name_},
             {"--root", "Look for devices, plugins, /proc and /sys under this directory", &root_},
             {"--strict", "Exit with 1 for warnings too", &strict_}}};
    }

    Exit run(const Context& context) override {
        const conf::ClusterConf site = conf::read_cluster_conf(context.slurm_conf);
        if (site.lines.empty() && !site.errors.empty())
            throw CommandError(site.errors.front().text());
        Findings findings;
        add_syntax_errors(site.errors, findings);
        add_syntax_errors(site.liberties, findings);
        check_ledger_conf(context.slurm_conf, root_.empty(), findings);
        if (const conf::Node* node = find_node(site)) {
            const LocalHardware machine = probe_hardware(root_, site.setting("SlurmdParameters"));
            for (const auto check : {check_shape, check_gres, check_confinement, check_plugins}) {
                check({site, *node, machine}, findings);
            }
        } else if (site.errors.empty()) {
            throw CommandError("no NodeName line of " + site.path + " is for " +
                               conf::quote(name_) + "; name the node with --node");
        }
        (context.json ? print_findings_json : print_findings_text)(name_, findings);
        const bool bad = strict_
                             ? !findings.empty()
                             : std::ranges::count(findings, Severity::kError, &Finding::severity);
        return bad ? Exit::kFound : Exit::kOk;
    }

private:
    const conf::Node* find_node(const conf::ClusterConf& site) {
        const char* from_slurmd = std::getenv("SLURMD_NODENAME");
        if (name_.empty() && from_slurmd) name_ = from_slurmd;
        const auto* node = name_.empty() ? node_on_this_host(site, name_) : site.find_node(name_);
        if (node) name_ = node->name;
        return node;
    }

    std::string name_;
    std::string root_;
    bool strict_ = false;
};

}  // namespace

std::unique_ptr<Command> make_check() { return std::make_unique<Check>(); }

}  // namespace ledger::sledger
