#include "tools/command/json.h"

#include <cstdio>
#include <nlohmann/json.hpp>

namespace tandem::command {

using Document = nlohmann::ordered_json;

struct Json::Value {
  Document document;
};

Json::Json(Value value) : value_(std::make_shared<Value>(std::move(value))) {}
Json::Json(std::string_view text) : Json(Value{Document(text)}) {}
Json::Json(double number) : Json(Value{Document(number)}) {}
Json::Json(int64_t number) : Json(Value{Document(number)}) {}
Json Json::boolean(bool truth) { return Json(Value{Document(truth)}); }
Json Json::object() { return Json(Value{Document::object()}); }
Json Json::array() { return Json(Value{Document::array()}); }

Json& Json::set(const char* key, const Json& value) {
  value_->document[key] = value.value_->document;
  return *this;
}

void Json::push(const Json& value) { value_->document.push_back(value.value_->document); }

std::string Json::text() const { return value_->document.dump(2, ' ', true, Document::error_handler_t::replace); }
void Json::print() const { std::puts(text().c_str()); }

}  // namespace tandem::command
