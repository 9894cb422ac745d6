"""The workspace task's trigger codes, and what the columns and trial types of its events tables mean."""

from statespan.protocols.columns import PRESSED, SEEN, Codebook

DESIGN = {
    "seed": "Seed of the world. It is the same for every participant, unless adaptive.fresh_worlds is set.",
    "development": "1 for a development seed, which no confirmatory claim may rest on.",
    "template": "The kind of world.",
    "experiment": "overlap, horizon, volatility, relational-core, adaptive, ablation, synergy, interruption, "
    "controls or summary-ablation.",
    "regime": "How the world changes.",
    "overlap": "Assigned share of the slots kept at each transition. Missing where no one share is assigned.",
    "condition": "The experiment's condition.",
    "sample": "Which repeat of this world in this condition, from 0.",
    "capacity": "Slots in the workspace.",
    "depth": "Facts in a proof.",
    "chains": "Chains that the first workspace holds.",
    "n_options": "Answers to choose from.",
    "volatility": "Share of the critical facts replaced at a transition, or the chance that one is superseded.",
    "horizon": "Transitions for which a job stays open, or for which the volatility experiment's proofs must last.",
}
EXPERIMENT_DESIGN = {
    "matching": "What the paired workspaces share: age, degree as well, predicate frequency as well, "
    "or all but the roles (`roles`).",
    "best_fixed": "1 for the fixed overlap that did best on development seeds, 0 for the other fixed ones.",
    "lag": "Age of the relation at the branch, in transitions.",
    "memory": "What an ablated branch is carried in: the workspace's cards, or a summary.",
    "critical_id": "The proof's fact that the critical branch removes.",
    "noncritical_id": "The distractor that the noncritical branch removes.",
    "substitute_id": "The true filler that takes the place of either.",
    "removed": "The cues that were replaced by fillers.",
    "cue_a": "Value of the first cue, even if it was removed: 0 or 1, or 0 to 2 where branches meet.",
    "cue_b": "Value of the second cue.",
    "cue_c": "Value of the third cue.",
    "target": "The candidate that completes the proof: the cues' sum, modulo the number of candidates.",
}
AVERAGED = {
    "realised_overlap": "Share of the previous workspace that stayed.",
    "entity_overlap": "Jaccard overlap of the entities in the previous and the new workspace.",
    "coverage": "Share of the critical facts that the new workspace holds.",
    "obsolete_occupancy": "Share of the slots that hold superseded facts.",
    "distractor_occupancy": "Share of the slots that hold true facts on no chain of the goal.",
    "relational_integrity": "Share of the critical facts that are held and joined to the goal by held links.",
    "update_efficiency": "Critical facts held, divided by drops plus admissions. Missing if nothing changed.",
    "core_retention": "Share of the held and still critical facts that stayed. Missing if there were none.",
    "carried_tokens": "Words carried on: five a card (id, three words, time), or those of a summary.",
}
SUMMED = {
    "fragmentation": "Still critical facts that were dropped.",
    "perseveration": "Superseded facts in the new workspace.",
    "blocked": "Incoming critical facts that were not admitted.",
}
TRANSITION = {
    "keep": "Facts that stayed.",
    "goal_overlap": "Jaccard overlap of the goal's entities before and after.",
    "n_inherited": "Critical facts from before this block.",
    "n_new": "Critical facts in this block.",
    "failed": "1 if there was no valid ranking, and a blind one took its place.",
    "n_derived": "Derived propositions that the agent proposed.",
    "n_derived_valid": "Those that follow by the rules from what was on view.",
    "derived": "The proposed propositions.",
    "held": "Ids of the facts in the new workspace.",
    "roles": "A letter for each held fact: c critical, o obsolete, d distractor.",
    "missing": "Ids of the critical facts that are not held.",
    "ranking": "Ids, best first. A person's are those taken, in order, and then the rest.",
}
ANSWER = {
    "correct": "1 if the answer was right, else 0.",
    "proof_valid": "1 if it was right and cited its proof among the held facts.",
    "supported": "1 if the workspace held the proof, whatever was answered.",
    "guessed": "1 if it was right but not proof-valid.",
    "answer": "The entity chosen.",
    "answer_index": "Its place among the options, from 0.",
    "cited": "Ids of the facts cited.",
    "proof_age": "Age of the proof's oldest fact, in transitions.",
    "error_type": "First cause of no proof: failed, fragmentation, blocked, withheld, perseveration or reasoning.",
    "fragmentation_error": "1 if a fact of the proof had been held and was dropped.",
    "blocked_error": "1 if a fact of the proof arrived and was never admitted.",
    "perseveration_error": "1 if the answer cited a superseded fact.",
    "calls": "Replies asked for so far in the episode.",
    "failed_calls": "Those that failed.",
    "failed_steps": "Transitions so far whose ranking or summary failed.",
}
REPLY = {
    "response_time": "Seconds from the flip that showed the view to the confirming press.",
    "failure": "Why there was no valid reply: omitted, repeated, invented, malformed, invalid, or the agent's word.",
}
EXPERIMENT_ANSWER = {
    "chosen": "The candidate that was admitted: 0 or 1, or 0 to 2 where branches meet.",
    "recovered": "1 if coverage got back to what it was before the interruption.",
    "recovery_latency": "Transitions from the return until then.",
    "reinstatement_similarity": "Jaccard overlap of the workspaces before the interruption and on the return.",
    "retrievals": "Look-ups in the archive.",
    "retrieved_tokens": "Words that they brought back.",
}
SHOWN = {
    "step": "The world's time, in transitions.",
    "goal": "The entities that may be asked about.",
    "cards": "Facts that are new on this screen, or newly derived, as id:predicate(subject,object)@time.",
    "on_view": "Ids of the held facts on this screen.",
    "quota": "How many held facts were to stay.",
    "about": "The entity that the question is about.",
    "options": "The answers on offer, in screen order.",
}

CODES = {
    "query": 4,
    "response": 5,
    "feedback": 14,
    "practice_query": 24,
    "practice_response": 25,
    "practice_feedback": 26,
    "briefing": 40,
    "choice": 41,
    "toggle": 42,
    "transition": 43,
    "briefing_response": 44,
    "choice_response": 45,
    "commit": 46,
    "commit_response": 47,
    "search": 48,
    "search_response": 49,
    "practice_briefing": 50,
    "practice_choice": 51,
    "practice_toggle": 52,
    "practice_transition": 53,
    "practice_briefing_response": 54,
    "practice_choice_response": 55,
}

COLUMNS = Codebook(
    codes=CODES,
    always=SHOWN | DESIGN | AVERAGED | SUMMED | TRANSITION | ANSWER | REPLY,
    optional=EXPERIMENT_DESIGN
    | EXPERIMENT_ANSWER
    | {
        "action": "What a press did: select, deselect or undo.",
        "item": "The card's id, or the option, that the press was about.",
        "device": "mouse or keys.",
        "cue": "The forecast that was shown when the quota was asked for: calm or hectic.",
        "chosen_quota": "How many held facts the participant chose to keep, whether or not that was followed.",
        "aside": "1 during the task that interrupts.",
        "restored": "Ids of past facts that a reinstatement or a look-up brought back.",
        "searched": "The entity that was looked up.",
        "summary": "The summary that the agent wrote, cut to its budget.",
    },
    trial_types={
        "briefing": ("The goal, the rule and the first workspace are shown.", f"{SEEN}, Instructional"),
        "briefing_response": ("The participant goes on.", PRESSED),
        "commit": ("The quota is asked for, before the block is seen.", f"{SEEN}, Go-signal"),
        "commit_response": ("The quota is confirmed.", PRESSED),
        "choice": ("The held and the incoming facts are shown.", f"{SEEN}, Experimental-stimulus"),
        "toggle": ("A card or an option is selected or let go.", PRESSED),
        "choice_response": ("The choice of facts is confirmed.", PRESSED),
        "transition": ("The new workspace is shown.", f"{SEEN}, Experimental-stimulus"),
        "search": ("A look-up in the archive is offered.", f"{SEEN}, Go-signal"),
        "search_response": ("An entity is looked up, or the search ends.", PRESSED),
        "query": ("The question is shown.", f"{SEEN}, Go-signal"),
        "response": ("The answer and its citations are confirmed.", PRESSED),
        "feedback": ("The answer is marked right or wrong.", f"{SEEN}, Feedback"),
    },
)
