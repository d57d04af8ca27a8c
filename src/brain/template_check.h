#pragma once

#include "kube/schema.h"
#include "runtime/admission.h"

namespace cuttle::brain {

// What the API server will make of the device object that a limb builds from this link's template.
// Fields are named as they are in the link.
runtime::Verdict check_template(const Json& link, const kube::Schema& model_schema);

}  // namespace cuttle::brain
