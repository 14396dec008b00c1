-- Records the tasks and puts of several callers (lib/submissions.lua). Safe to repeat.
-- Input: submissions, subscriber, report (from a node), mode.
-- Replies with a verdict for each. One whose `version` is no longer the current deployment gets { outdated }.

local current = Deployments.current() or ""

local function judge(submission)
  if submission.version and submission.version ~= current then return { outdated = true } end
  if not submission.version and not Deployments.serve(submission.profiles) then return { outdated = true } end
  local verdict = Submissions.apply(submission, INPUT.mode)
  if verdict.stale then return verdict end
  for id in pairs(submission.profiles) do
    local profile = Profiles.get(id)
    if Nodes.countHolding(profile.demand) == 0 and not Members.refuses(profile) then
      verdict.unserved = verdict.unserved or {}
      table.insert(verdict.unserved, id)
    end
  end
  return verdict
end

if INPUT.report then Nodes.report(INPUT.report) end
local verdicts = {}
for i, submission in ipairs(INPUT.submissions) do verdicts[i] = judge(submission) end
return INPUT.mode == "check" and Script.answer(verdicts) or Script.finish(verdicts)
